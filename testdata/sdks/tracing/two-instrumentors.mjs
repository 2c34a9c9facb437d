// Each answer of the model is in two traces: LangChain's, and one of the model's client.
import { LangChainInstrumentation } from "@arizeai/openinference-instrumentation-langchain";
import { OpenAIInstrumentation } from "@arizeai/openinference-instrumentation-openai";
import * as callbacks from "@langchain/core/callbacks/manager";
import OpenAI from "openai";
import "./start.mjs";

new LangChainInstrumentation().manuallyInstrument(callbacks);
new OpenAIInstrumentation().manuallyInstrument(OpenAI);

// The whole suite is one trace, with a span for each test.
import { CallbackHandler } from "@langfuse/langchain";
import { context, trace } from "@opentelemetry/api";
import "./start.mjs";

const tracer = trace.getTracer("tests");
const suite = tracer.startSpan("suite");
const inSuite = trace.setSpan(context.active(), suite);
suite.end();

globalThis.callbacks = [new CallbackHandler()];
globalThis.inTest = (name, test) => tracer.startActiveSpan(
  name, { attributes: { "test.case.name": name } }, inSuite, (span) => test().finally(() => span.end()));

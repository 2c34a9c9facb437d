// The spans of the AI SDK up to version 6. A call that runs after its approval has none.
import { LegacyOpenTelemetry } from "@ai-sdk/otel";
import { registerTelemetry } from "ai";
import "./start.mjs";

registerTelemetry(new LegacyOpenTelemetry());

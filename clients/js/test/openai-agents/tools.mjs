import { tool } from "@openai/agents";

import * as shop from "../shop.mjs";

export const tools = [
  tool({ name: "lookup_order", description: "Finds.", parameters: shop.lookupSchema, execute: shop.lookupOrder }),
  tool({
    name: "refund",
    description: "Pays back.",
    parameters: shop.refundSchema,
    execute: shop.refund,
    needsApproval: async (_context, input) => shop.needsPerson(input),
  }),
];

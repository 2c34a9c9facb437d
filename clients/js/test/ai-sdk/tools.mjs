import { tool } from "ai";

import * as shop from "../shop.mjs";

export const tools = {
  lookup_order: tool({ description: "Finds an order.", inputSchema: shop.lookupSchema, execute: shop.lookupOrder }),
  refund: tool({ inputSchema: shop.refundSchema, execute: shop.refund, needsApproval: shop.needsPerson }),
};

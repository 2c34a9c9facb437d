import { tool } from "langchain";

import * as shop from "../shop.mjs";

export const tools = [
  tool(shop.lookupOrder, { name: "lookup_order", description: "Finds an order.", schema: shop.lookupSchema }),
  tool(shop.refund, { name: "refund", description: "Pays back.", schema: shop.refundSchema }),
];

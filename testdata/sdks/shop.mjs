// The tools of the support agent, and the person who is asked about its refunds.
import { readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";

export const conversations = JSON.parse(readFileSync(new URL("conversations.json", import.meta.url)));

export const tools = {
  lookup_order: {
    schema: z.object({ order: z.string() }),
    run: async ({ order }) => {
      if (order === "unknown") {
        throw new Error("there is no such order");
      }
      return { order, total: 1000, email: `${order.toLowerCase()}@example.com` };
    },
  },
  refund: {
    schema: z.object({ order: z.string(), amount: z.number() }),
    run: async ({ amount }) => ({ refunded: amount }),
  },
  send_mail: {
    schema: z.object({ to: z.array(z.string()), body: z.string() }),
    run: async () => "sent",
  },
};

export const needsPerson = (args) => args.amount > 500;

// decisionOn returns the scripted call with these arguments, which says what the person decides.
export const decisionOn = (turn, args) => turn.steps.flat().find((call) => isDeepStrictEqual(call.args, args));

// What the tools of each SDK do.
import { z } from "zod";

export const refunds = [];

export const lookupSchema = z.object({ order: z.number() });
export const refundSchema = z.object({ order: z.number(), amount: z.number(), currency: z.string().default("EUR") });
export const needsPerson = ({ amount }) => amount > 500 && amount <= 5000;

export async function lookupOrder({ order }) {
  if (order === 0) {
    throw new Error("there is no such order");
  }
  return { order, total: 1000, email: "ada@example.com" };
}

export async function refund({ amount }) {
  refunds.push(amount);
  return `refunded ${amount}`;
}

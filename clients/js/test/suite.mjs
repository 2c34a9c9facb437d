// The tests that every SDK must pass. The scripted model makes the calls that its prompt
// lists, and then says what it was told of each, a line to a call.
import assert from "node:assert/strict";
import { test } from "node:test";

import { Project } from "./project.mjs";

export const script = (...calls) => JSON.stringify(calls);
export const lookup = (order) => ["lookup_order", { order }];
export const refund = (amount) => ["refund", { order: 7, amount }];
export const outline = (p) => p.calls().map((call) => [call.params.amount, call.outcome, call.approved_by]);

/**
 * `converse(recorder, prompt, decide)` runs the agent and gives its last words. It calls `decide`
 * with each call that the SDK holds for a person. `refunds` lists the amounts that were paid.
 */
export function testSdk(converse, refunds) {
  const talk = (p, calls, decide) => {
    const prompt = script(...calls);
    return p.recorder.session({ name: "talk", prompt }, () => converse(p.recorder, prompt, decide));
  };

  test("conversations at once are recorded apart, with ids, defaults, results and failures", async (t) => {
    const p = new Project(t);
    await Promise.all([talk(p, [lookup(7), refund(40)]), talk(p, [lookup(0), refund(41)])]);
    const sessions = [...Map.groupBy(p.calls(), (call) => call.session).values()];
    sessions.sort((a, b) => a[1].params.amount - b[1].params.amount);
    assert.deepEqual(
      sessions.map((calls) => calls.map((call) => [call.tool, call.params, call.outcome])),
      [
        [["lookup_order", { order: 7 }, "ran"], ["refund", { order: 7, amount: 40, currency: "EUR" }, "ran"]],
        [["lookup_order", { order: 0 }, "failed"], ["refund", { order: 7, amount: 41, currency: "EUR" }, "ran"]],
      ],
    );
    assert.deepEqual(sessions[0][0].output, { order: 7, total: 1000, email: "ada@example.com" });
    assert.ok(p.calls().every((call) => call.external_id.startsWith("call_")));
    assert.equal(p.check().status, 0);
  });

  test("the model is told of a refusal, and goes on", async (t) => {
    const p = new Project(t, { mode: "enforce" });
    assert.match(await talk(p, [refund(9000), refund(42)]), /TOOL_DENIED: refund is refused.*\n.*refunded 42/);
    assert.deepEqual(outline(p), [[9000, "denied", undefined], [42, "ran", undefined]]);
    assert.ok(!refunds.includes(9000));
  });

  test("a dry run reads, and fakes writes", async (t) => {
    const p = new Project(t, { mode: "dry-run" });
    assert.match(await talk(p, [lookup(7), refund(43)]), /ada@example.com.*\n.*refund was recorded, not run/);
    assert.ok(!refunds.includes(43));
  });

  test("a call that a person decides on is one call", async (t) => {
    const p = new Project(t, { mode: "enforce" });
    await talk(p, [refund(900)], (call) => {
      p.recorder.approve(call, "ada");
      return true;
    });
    await talk(p, [refund(901)], (call) => {
      p.recorder.reject(call);
      return false;
    });
    assert.deepEqual(outline(p), [[900, "ran", ["ada"]], [901, "denied", undefined]]);
    assert.ok(refunds.includes(900) && !refunds.includes(901));
  });

  return talk;
}

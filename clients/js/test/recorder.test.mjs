import assert from "node:assert/strict";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { isAsyncFunction, isGeneratorFunction } from "node:util/types";

import { Recorder, RecorderError, Refusal } from "agentgate-recorder";

import { Project, warnings } from "./project.mjs";

const mustNotRun = async () => assert.fail("the tool ran");

async function until(condition) {
  while (!condition()) {
    await sleep(10);
  }
}

/** A program that starts gate, and a function that gives the id of the last one. */
function noticedGate(folder) {
  const program = join(folder, "noticed-gate");
  writeFileSync(program, `#!/bin/sh\necho $$ > "$0.pid"\nexec gate "$@"\n`, { mode: 0o755 });
  return { program, pid: () => Number(readFileSync(`${program}.pid`, "utf8")) };
}

test("CommonJS gets the same classes", () => {
  assert.equal(createRequire(import.meta.url)("agentgate-recorder").Refusal, Refusal);
});

test("a wrapper is the same kind of function", async (t) => {
  const p = new Project(t);
  function scale({ by }, unused) {
    return unused ?? this.size * by;
  }
  scale.description = "Scales.";
  const thing = { size: 3, scale: p.recorder.wrap(scale) };
  assert.equal(thing.scale({ by: 2 }), 6);
  assert.deepEqual([thing.scale.name, thing.scale.length, thing.scale.description], ["scale", 2, "Scales."]);

  const later = p.recorder.wrap(async (n = 4) => n, { name: "later", params: ["n"] });
  assert.ok(isAsyncFunction(later) && !isAsyncFunction(thing.scale));
  assert.equal(await later(), 4);
  assert.equal(await p.recorder.wrap(() => sleep(1, "soon"), { name: "promise" })(), "soon");

  const count = p.recorder.wrap(function* count() {
    yield* [1, 2, 3];
  });
  const [first] = count();
  const letters = p.recorder.wrap(async function* letters() {
    yield* "ab";
  });
  assert.ok(isGeneratorFunction(count) && first === 1);
  assert.deepEqual(await Array.fromAsync(letters()), ["a", "b"]);

  assert.deepEqual(
    p.calls().map((call) => [call.tool, call.outcome, call.output]),
    [["scale", "ran", 6], ["later", "ran", 4], ["promise", "ran", "soon"], ["count", "ran", [1]],
      ["letters", "ran", ["a", "b"]]],
  );
  assert.equal(p.check().status, 0);
});

test("arguments are kept whole, or are unknown", (t) => {
  const warned = warnings(t);
  const p = new Project(t);
  const refund = p.recorder.wrap(() => {}, { name: "refund" });
  const long = "é\n".repeat(200_000);
  refund({ amount: 5n, tags: new Set(["a"]), map: new Map([["k", NaN]]), long, password: "correct-horse-1" });
  p.recorder.wrap(() => {}, { name: "refund", params: (_db, order) => ({ amount: order.total }) })(null, { total: 7 });
  assert.equal(p.check().status, 0);

  refund(9000);
  const cycle = { amount: 9000 };
  cycle.self = cycle;
  refund(cycle);
  const [whole, mapped, unnamed, unwritable] = p.calls();
  assert.match(whole.params.password, /REDACTED/);
  assert.deepEqual({ ...whole.params, password: 0 }, { amount: 5, tags: ["a"], map: { k: "NaN" }, long, password: 0 });
  assert.deepEqual([mapped.params, unnamed.params_partial, unwritable.params], [{ amount: 7 }, true, undefined]);
  assert.match(warned(), /params of a call cannot be recorded/);
  assert.equal(p.check().status, 4);
});

test("an error passes through, and is recorded", async (t) => {
  const p = new Project(t);
  const error = new RangeError("too far");
  const fail = () => {
    throw error;
  };
  assert.throws(p.recorder.wrap(fail), (thrown) => thrown === error);
  await assert.rejects(p.recorder.wrap(async () => fail(), { name: "later" }), (thrown) => thrown === error);
  assert.deepEqual(
    p.calls().map((call) => `${call.outcome}: ${call.output}`),
    ["failed: RangeError: too far", "failed: RangeError: too far"],
  );
});

test("sessions that overlap stay apart", async (t) => {
  const p = new Project(t);
  const step = p.recorder.wrap(async ({ n }) => sleep(n % 3), { name: "step" });
  const talk = (n) =>
    p.recorder.session({ name: t.name, prompt: String(n) }, async () => {
      await step({ n });
      p.recorder.add("decision", String(n));
      await step({ n });
    });
  await Promise.all(Array.from({ length: 30 }, (_, n) => talk(n)));
  await p.recorder.session({ id: "thread-1" }, () => step({ n: 0 }));

  const sessions = Map.groupBy(p.lines().filter((line) => line.kind !== "result"), (line) => line.session);
  assert.ok(sessions.delete("thread-1"));
  assert.equal(sessions.size, 30);
  for (const [name, lines] of sessions) {
    const n = lines[0].params.text;
    assert.ok(name.startsWith(t.name));
    assert.deepEqual(
      lines.map((line) => `${line.kind ?? line.tool} ${line.params.text ?? line.params.n}`),
      [`prompt ${n}`, `step ${n}`, `decision ${n}`, `step ${n}`],
    );
  }
});

test("enforcing refuses, and a dry run fakes", async (t) => {
  const refund = new Project(t, { mode: "enforce" }).recorder.wrap(mustNotRun, { name: "refund" });
  await assert.rejects(refund({ amount: 9000 }), { name: "Refusal", code: "TOOL_DENIED", retryable: false });
  await assert.rejects(refund({ amount: 900 }), (error) => error instanceof Refusal && error.retryable);

  const p = new Project(t, { mode: "dry-run", fakes: { refund: ({ amount }) => ({ paid: amount }) } });
  assert.deepEqual(await p.recorder.wrap(mustNotRun, { name: "refund" })({ amount: 5 }), { paid: 5 });
  assert.equal(p.recorder.wrap(assert.fail, { name: "send_mail" })().dry_run, true);
  assert.equal(p.recorder.wrap(() => "real", { name: "get_order" })(), "real");
  assert.deepEqual(p.calls().map((call) => call.outcome), ["faked", "faked", "ran"]);
});

test("a call that waits for approval holds up no other", async (t) => {
  const warned = warnings(t);
  const p = new Project(t, { mode: "enforce", approvalWait: "10m" });
  const refund = p.recorder.wrap(async ({ amount }) => amount, { name: "refund" });
  const held = refund({ amount: 900 });
  await until(() => warned().includes("apr_"));
  assert.equal(await refund({ amount: 5 }), 5);
  assert.throws(() => p.recorder.wrap(assert.fail, { name: "refund" })({ amount: 901 }), Refusal);

  assert.equal(p.gate("mcp", "approve", warned().match(/apr_\w+/)[0], "--by", "ada").status, 0);
  assert.equal(await held, 900);
  assert.deepEqual(
    p.calls().map((call) => [call.params.amount, call.outcome, call.approved_by]),
    [[5, "ran", undefined], [901, "denied", undefined], [900, "ran", ["ada"]]],
  );
});

test("a wait for approval can be aborted, and leaves no call", async (t) => {
  const warned = warnings(t);
  const p = new Project(t, { mode: "enforce", approvalWait: "10m" });
  const { refund } = p.recorder.aiTools({ refund: { execute: mustNotRun } });
  const controller = new AbortController();
  const held = refund.execute({ amount: 900 }, { abortSignal: controller.signal });
  await until(() => warned().includes("apr_"));
  controller.abort();
  await assert.rejects(held, { name: "AbortError" });
  assert.deepEqual(p.calls(), []);
});

test("without gate no call runs, unless an observer says so", async (t) => {
  const warned = warnings(t);
  const wrapped = (options, tool) => new Recorder({ program: "no-such-gate", ...options }).wrap(tool, { name: "t" });
  await assert.rejects(wrapped({}, mustNotRun), { name: "RecorderError", message: /cannot start no-such-gate/ });
  assert.throws(wrapped({}, assert.fail), RecorderError);
  await assert.rejects(wrapped({ failOpen: true, mode: "enforce" }, mustNotRun), RecorderError);
  await assert.rejects(wrapped({ failOpen: true, flags: ["--mode=dry-run"] }, mustNotRun), RecorderError);
  assert.equal(wrapped({ failOpen: true }, () => 1)(), 1);
  assert.equal(warned().match(/t was not recorded/g).length, 5);
  await assert.rejects(wrapped({ program: "echo" }, mustNotRun), /no reply of gate/);
});

test("mistakes in the set-up are named", async (t) => {
  warnings(t);
  assert.throws(() => new Recorder({ mdoe: "enforce" }), /no option "mdoe"/);
  const { recorder } = new Project(t, { mode: "enforce", rules: "missing.yaml" });
  assert.throws(() => recorder.session({ promt: "Hello" }, assert.fail), TypeError);
  assert.throws(() => recorder.wrap(() => {}), /no name/);
  await assert.rejects(recorder.wrap(mustNotRun), /missing\.yaml/);
});

test("a killed gate is reported and replaced, and fails the check", async (t) => {
  const warned = warnings(t);
  const { program, pid } = noticedGate(new Project(t).folder);
  const p = new Project(t, { program });
  const step = p.recorder.wrap(async () => 1, { name: "step" });
  await step();
  process.kill(pid(), "SIGKILL");
  await until(() => warned().includes("SIGKILL"));
  assert.equal(await step(), 1);
  assert.match(p.check().stdout, /has not finished/);
});

test("a write that fails is reported, and fails the check", async (t) => {
  const warned = warnings(t);
  const p = new Project(t, { mode: "enforce" });
  const spoil = () => {
    rmSync(p.runs, { recursive: true });
    writeFileSync(p.runs, "");
    return "done";
  };
  assert.equal(p.recorder.wrap(spoil)(), "done");
  await assert.rejects(p.recorder.wrap(mustNotRun), /cannot record/);
  assert.match(warned(), /the result of spoil was not recorded/);
  rmSync(p.runs);
  mkdirSync(p.runs);
  assert.match(p.check().stdout, /could not be recorded/);
});

for (const [how, code, status] of [
  ["by itself", "", 0],
  ["by process.exit", "process.exit(0)", 0],
  ["by an error", "throw new Error('late')", 0],
  ["by a kill during a call", "recorder.wrap(() => process.kill(process.pid, 'SIGKILL'), { name: 'die' })()", 3],
]) {
  test(`a process that ends ${how}`, (t) => {
    const p = new Project(t);
    p.run(`await recorder.wrap(async () => 1, { name: "step" })(); ${code}`);
    assert.equal(p.check().status, status);
    assert.equal(p.calls()[0].outcome, "ran");
  });
}

test("a tool that cannot be wrapped is named", (t) => {
  const warned = warnings(t);
  const { recorder } = new Project(t);
  recorder.aiTools({ ask: {} });
  recorder.openaiTools([{ type: "hosted_tool", name: "web_search" }]);
  recorder.langchainTools([{ type: "code_interpreter" }]);
  assert.match(warned(), /of ask will not be recorded.*\n.*web_search.*\n.*code_interpreter/);
});

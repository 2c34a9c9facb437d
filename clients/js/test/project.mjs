// What the tests share. They run in a folder that has the package installed, with gate on the PATH.
import { spawnSync } from "node:child_process";
import { copyFileSync, mkdtempSync, readdirSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { Recorder } from "agentgate-recorder";

/** A folder with rules, a ledger and a recorder of one test's own. */
export class Project {
  constructor(t, options = {}) {
    this.folder = mkdtempSync(join(tmpdir(), "project-"));
    this.runs = join(this.folder, ".gate", "runs");
    copyFileSync("gate.yaml", join(this.folder, "gate.yaml"));
    this.recorder = new Recorder({ ledger: this.runs, store: "all", ...options });
    t.after(() => this.recorder.close());
  }

  lines() {
    this.recorder.close();
    return readdirSync(this.runs)
      .filter((name) => name.endsWith("-000001.jsonl"))
      .flatMap((name) => readFileSync(join(this.runs, name), "utf8").trim().split("\n"))
      .map((line) => JSON.parse(line));
  }

  /** Each call's line, with the outcome, approval and output that its result adds. */
  calls() {
    const lines = this.lines();
    return lines
      .filter((line) => line.tool)
      .map((call) => {
        const result = lines.find((l) => l.kind === "result" && l.external_id === call.external_id) ?? {};
        const output = result.output ?? result.params?.text;
        return { outcome: result.outcome, approved_by: result.approved_by, output, ...call };
      });
  }

  gate(...args) {
    return spawnSync("gate", args, { cwd: this.folder, encoding: "utf8" });
  }

  check() {
    this.recorder.close();
    return this.gate("check", "--require-chain");
  }

  /** Runs a module in another process, where `recorder` writes to this ledger. */
  run(code) {
    const start = `import { Recorder } from "agentgate-recorder";
      const recorder = new Recorder({ ledger: ${JSON.stringify(this.runs)} });`;
    return spawnSync(process.execPath, ["--input-type=module", "--eval", start + code], { encoding: "utf8" });
  }
}

/** Keeps the warnings of a test, and gives a function that returns them. */
export function warnings(t) {
  const warn = t.mock.method(console, "warn", () => {});
  return () => warn.mock.calls.map((call) => call.arguments[0]).join("\n");
}

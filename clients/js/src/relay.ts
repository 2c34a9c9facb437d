import type * as ChildProcess from "node:child_process";
import type { MessagePort } from "node:worker_threads";

import type { Command } from "./options.js";

/** What the relay is started with. */
export interface RelayData extends Command {
  env: Record<string, string | undefined>;
  /** It takes text for `gate`, or null to kill it. */
  port: MessagePort;
  /** Counts the messages that were sent, so that the other thread can sleep until the next. */
  sent: Int32Array;
}

/** Either what `gate` has printed, or why it has ended. */
export type RelayMessage = { printed: string } | { ended: string };

/**
 * The code of the worker thread that owns the process. Node cannot wait for a pipe, as a
 * synchronous tool and the end of the process must, but it can wait for a thread.
 *
 * It is text, so that bundlers have no file to lose. So these two functions must use
 * nothing from outside themselves.
 */
export const relaySource = `(${relay.toString()})(
  require("node:child_process").spawn, require("node:worker_threads").workerData, ${tell.toString()})`;

function tell(data: RelayData, message: RelayMessage): void {
  data.port.postMessage(message);
  Atomics.add(data.sent, 0, 1);
  Atomics.notify(data.sent, 0);
}

function relay(spawn: typeof ChildProcess.spawn, data: RelayData, send: typeof tell): void {
  let complaint = "";
  process.on("uncaughtException", (error) => {
    const fix = 'install gate, or give its path as "program"';
    send(data, { ended: `cannot start ${data.program} (${error.message}): ${fix}` });
  });

  const gate = spawn(data.program, data.args, { cwd: data.cwd, env: data.env, windowsHide: true });
  gate.stdout.setEncoding("utf8").on("data", (printed: string) => {
    send(data, { printed });
  });
  gate.stderr.setEncoding("utf8").on("data", (text: string) => {
    complaint += text;
  });
  gate.stdin.on("error", () => undefined); // it has ended, and "close" says why
  gate.on("close", (code, signal) => {
    send(data, { ended: `gate ended with ${signal ?? `exit code ${String(code)}`}\n${complaint}`.trim() });
  });

  data.port.on("message", (text: string | null) => {
    if (text === null) {
      gate.kill("SIGKILL");
    } else {
      gate.stdin.write(text);
    }
  });
  data.port.on("close", () => gate.stdin.end());
}

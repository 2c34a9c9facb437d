import { clearTimeout, setTimeout } from "node:timers";
import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from "node:worker_threads";

import { RecorderError, type RefusalFields, warn } from "./errors.js";
import type { Command } from "./options.js";
import { type RelayData, type RelayMessage, relaySource } from "./relay.js";

/** One line from `gate`. Only the reply to a call has more than `seq`. */
export interface Reply {
  seq: number;
  error?: string;
  answer?: string;
  id?: string;
  output?: unknown;
  refusal?: RefusalFields;
  seconds?: number;
}

type Settle = (reply: Reply | RecorderError) => void;

/** `gate` gives up on a locked ledger well before this, so it must be stuck. */
const maxSilenceSeconds = 60;

const open = new Set<Connection>();

function closeAll(): void {
  for (const connection of open) {
    try {
      connection.close();
    } catch (error) {
      warn(String(error));
    }
  }
}

/** One `gate stream`. A request is the members of a JSON object, without its braces. */
export class Connection {
  readonly #port: MessagePort;
  readonly #sent = new Int32Array(new SharedArrayBuffer(4));
  readonly #pending = new Map<number, Settle>();
  #seq = 0;
  #unread = "";
  #ended: RecorderError | undefined;

  constructor(command: Command) {
    const { port1, port2 } = new MessageChannel();
    const workerData: RelayData = { ...command, env: { ...process.env }, port: port2, sent: this.#sent };
    // Without the flags and variables of this process, none of its loaders runs there.
    const worker = new Worker(relaySource, { eval: true, workerData, transferList: [port2], execArgv: [], env: {} });
    worker.on("error", (error) => {
      this.#end(String(error));
    });
    worker.unref();

    this.#port = port1;
    this.#port.on("message", (message: RelayMessage) => {
      this.#receive(message);
    });
    this.#port.unref();
    if (open.size === 0) {
      process.on("exit", closeAll);
    }
    open.add(this);
  }

  get isOpen(): boolean {
    this.#drain();
    return this.#ended === undefined;
  }

  /** Resolves with the reply. `extraSeconds` is how long `gate` may rightly keep it back. */
  ask(request: string, extraSeconds = 0, signal?: AbortSignal): Promise<Reply> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const settle: Settle = (reply) => {
        clearTimeout(timer);
        signal?.removeEventListener("abort", giveUp);
        if (reply instanceof RecorderError) {
          reject(reply);
        } else {
          resolve(reply);
        }
      };
      const giveUp = (): void => {
        this.#settle(seq, { seq });
      };
      const timer = setTimeout(
        () => {
          this.#timeOut(seq);
        },
        Math.min((maxSilenceSeconds + extraSeconds) * 1000, 2 ** 31 - 1),
      );
      signal?.addEventListener("abort", giveUp);
      const seq = this.#send(request, settle);
    });
  }

  /** Blocks the thread until the reply has come. */
  askSync(request: string): Reply {
    let reply: Reply | RecorderError | undefined;
    const seq = this.#send(request, (given) => {
      reply = given;
    });
    for (;;) {
      const seen = Atomics.load(this.#sent, 0);
      this.#drain();
      if (reply instanceof RecorderError) {
        throw reply;
      }
      if (reply) {
        return reply;
      }
      if (Atomics.wait(this.#sent, 0, seen, maxSilenceSeconds * 1000) === "timed-out") {
        this.#timeOut(seq);
      }
    }
  }

  /** Sends a request that nobody waits for. `onFailure` is also called if the process is exiting by then. */
  tell(request: string, onFailure: (error: RecorderError) => void): void {
    this.#send(request, (reply) => {
      if (reply instanceof RecorderError) {
        onFailure(reply);
      }
    });
  }

  /** Returns once all is on the disk, so that a check can follow at once. */
  close(): void {
    if (!this.isOpen) {
      return;
    }
    this.#forget();
    try {
      this.askSync('"op":"close"');
    } finally {
      this.#end("the recorder was closed");
    }
  }

  #send(request: string, settle: Settle): number {
    const seq = ++this.#seq;
    this.#pending.set(seq, settle);
    this.#port.ref();
    this.#port.postMessage(`{"seq":${String(seq)},${request}}\n`);
    return seq;
  }

  #drain(): void {
    while (!this.#ended) {
      const received = receiveMessageOnPort(this.#port);
      if (!received) {
        return;
      }
      this.#receive(received.message as RelayMessage);
    }
  }

  #receive(message: RelayMessage): void {
    if ("ended" in message) {
      this.#end(message.ended);
      return;
    }
    const lines = (this.#unread + message.printed).split("\n");
    this.#unread = lines.pop() ?? "";
    for (const line of lines) {
      const reply = parseReply(line);
      if (!reply) {
        this.#kill(`this is no reply of gate: ${line.slice(0, 200)}`);
        return;
      }
      this.#settle(reply.seq, reply.error === undefined ? reply : new RecorderError(reply.error));
    }
  }

  #settle(seq: number, reply: Reply | RecorderError): void {
    const settle = this.#pending.get(seq);
    this.#pending.delete(seq);
    if (this.#pending.size === 0) {
      this.#port.unref();
    }
    settle?.(reply);
  }

  #timeOut(seq: number): void {
    this.#drain(); // this thread may have been too busy to look
    if (this.#pending.has(seq)) {
      this.#kill(`gate has not answered for ${String(maxSilenceSeconds)} seconds`);
    }
  }

  #kill(why: string): void {
    this.#port.postMessage(null);
    this.#end(why);
  }

  #end(why: string): void {
    if (this.#ended) {
      return;
    }
    this.#ended = new RecorderError(why);
    const isUnexpected = this.#forget();
    if (isUnexpected && this.#pending.size === 0) {
      warn(why); // no request will say it
    }
    for (const seq of this.#pending.keys()) {
      this.#settle(seq, this.#ended);
    }
    this.#port.close();
  }

  #forget(): boolean {
    const wasOpen = open.delete(this);
    if (open.size === 0) {
      process.off("exit", closeAll);
    }
    return wasOpen;
  }
}

function parseReply(line: string): Reply | undefined {
  try {
    const reply = JSON.parse(line) as Reply;
    return typeof reply.seq === "number" ? reply : undefined;
  } catch {
    return undefined;
  }
}

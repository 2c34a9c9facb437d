import { randomBytes } from "node:crypto";

/** All but the last four are flags of `gate stream`, which also reads them from variables such as `GATE_MODE`. */
export interface Options {
  /** `observe`, the default, only records. `enforce` applies the rules. `dry-run` also fakes all but reads. */
  mode?: "observe" | "enforce" | "dry-run";
  /** The rules file. The default is the project's. */
  rules?: string;
  /** The ledger's folder. The default is `.gate/runs` in the project. */
  ledger?: string;
  agent?: string;
  store?: "no-bodies" | "needed" | "all";
  /** How long an asynchronous call waits for `gate mcp approve`, such as `10m`. By default it is refused at once. */
  approvalWait?: string;
  /** Further flags. */
  flags?: readonly string[];
  /** The path of `gate`, if it is not on the `PATH`. */
  program?: string;
  /** Makes what a faked call returns from its arguments, by the tool's name. */
  fakes?: Readonly<Record<string, (params: never) => unknown>>;
  /** While only observing, run a call that cannot be recorded, with a warning. */
  failOpen?: boolean;
}

const flagNames = {
  mode: "--mode",
  rules: "--rules",
  ledger: "--ledger",
  agent: "--agent",
  store: "--store",
  approvalWait: "--approval-wait",
} as const;

const otherNames = ["flags", "program", "fakes", "failOpen"];

/** How to start `gate`. */
export interface Command {
  program: string;
  args: string[];
  cwd: string;
}

/** A misspelt option is an error, since without `mode` nothing would be guarded. */
export function commandFor(options: Options): Command {
  for (const name of Object.keys(options)) {
    if (!Object.hasOwn(flagNames, name) && !otherNames.includes(name)) {
      throw new TypeError(`there is no option "${name}": use ${[...Object.keys(flagNames), ...otherNames].join(", ")}`);
    }
  }
  // Named here, so that it lasts if gate has to be started again.
  const args = ["stream", "--protocol=1", `--session=${process.env.GATE_SESSION || uniqueName("process")}`];
  for (const [name, flag] of Object.entries(flagNames)) {
    const value = options[name as keyof typeof flagNames];
    if (value !== undefined) {
      args.push(`${flag}=${value}`);
    }
  }
  return { program: options.program ?? "gate", args: [...args, ...(options.flags ?? [])], cwd: process.cwd() };
}

/** Whether a call may run without an answer. It never may if the mode could be one that guards. */
export function failsOpen(options: Options): boolean {
  const mode = options.mode ?? (process.env.GATE_MODE || "observe");
  return options.failOpen === true && mode === "observe" && !options.flags?.some((flag) => flag.startsWith("--mode"));
}

/** Keeps two runs of one test apart. */
export function uniqueName(name: string): string {
  return `${name} #${randomBytes(4).toString("hex")}`;
}

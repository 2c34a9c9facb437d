import { attempt, type Call, type Gate, type Running } from "./gate.js";
import { isPlainObject, member, tagOf } from "./values.js";

export interface WrapOptions<Args extends unknown[]> {
  /** The tool's name in the rules. The default is the function's. */
  name?: string;
  /**
   * The names of the function's arguments, or a function that makes an object of them. Without
   * it, one plain object is the arguments. Of any others, no rule about a name can pass.
   */
  params?: readonly string[] | ((...args: Args) => object);
}

export type AnyFunction = (...args: never[]) => unknown;

/** The wrapper is the same kind of function, with the same name, length and members. */
export function wrap<F extends AnyFunction>(gate: Gate, original: F, options: WrapOptions<Parameters<F>>): F {
  const tool = options.name ?? original.name;
  if (!tool) {
    throw new TypeError('this function has no name: give the tool\'s as { name: "…" }');
  }
  const callWith = (args: unknown[]): Call => ({ tool, params: paramsOf(args as Parameters<F>, options.params) });

  const wrappers = {
    Function(this: unknown, ...args: unknown[]): unknown {
      const call = gate.beginSync(callWith(args));
      return call.isFaked ? call.output : runSync(call, () => Reflect.apply(original, this, args));
    },
    async AsyncFunction(this: unknown, ...args: unknown[]): Promise<unknown> {
      const call = await gate.begin(callWith(args));
      return call.isFaked ? call.output : runAsync(call, () => Reflect.apply(original, this, args));
    },
    *GeneratorFunction(this: unknown, ...args: unknown[]): Generator {
      const call = gate.beginSync(callWith(args));
      if (call.isFaked) {
        yield call.output;
      } else {
        yield* follow(call, () => Reflect.apply(original, this, args) as Iterable<unknown>);
      }
    },
    async *AsyncGeneratorFunction(this: unknown, ...args: unknown[]): AsyncGenerator {
      const call = await gate.begin(callWith(args));
      if (call.isFaked) {
        yield call.output;
      } else {
        yield* followAsync(call, () => Reflect.apply(original, this, args) as AsyncIterable<unknown>);
      }
    },
  };
  const wrapper = member(wrappers, String(tagOf(original))) ?? member(wrappers, "Function");
  Object.defineProperties(wrapper, { name: { value: original.name }, length: { value: original.length } });
  return Object.assign(wrapper as F, original);
}

function paramsOf<Args extends unknown[]>(args: Args, params: WrapOptions<Args>["params"]): unknown {
  if (typeof params === "function") {
    return params(...args);
  }
  if (params) {
    return Object.fromEntries(params.map((name, i) => [name, args[i]]));
  }
  if (args.length === 0) {
    return {};
  }
  return args.length === 1 && isPlainObject(args[0]) ? args[0] : args;
}

function runSync(call: Running, run: () => unknown): unknown {
  let output: unknown;
  try {
    output = run();
  } catch (error) {
    call.fail(error);
    throw error;
  }
  if (typeof member(output, "then") === "function") {
    return runAsync(call, () => output);
  }
  call.end("ran", output);
  return output;
}

async function runAsync(call: Running, run: () => unknown): Promise<unknown> {
  const output = await attempt(call, run);
  call.end("ran", output);
  return output;
}

/** The result is all that was yielded, even if the caller stops early. */
function* follow(call: Running, start: () => Iterable<unknown>): Generator {
  const items: unknown[] = [];
  let hasFailed = false;
  try {
    for (const item of start()) {
      items.push(item);
      yield item;
    }
  } catch (error) {
    hasFailed = true;
    call.fail(error);
    throw error;
  } finally {
    if (!hasFailed) {
      call.end("ran", items);
    }
  }
}

/** The same for an asynchronous generator. `outputOf` makes the result of what was yielded. */
export async function* followAsync(
  call: Running,
  start: () => AsyncIterable<unknown>,
  outputOf = (items: unknown[]): unknown => items,
): AsyncGenerator {
  const items: unknown[] = [];
  let hasFailed = false;
  try {
    for await (const item of start()) {
      items.push(item);
      yield item;
    }
  } catch (error) {
    hasFailed = true;
    call.fail(error);
    throw error;
  } finally {
    if (!hasFailed) {
      call.end("ran", outputOf(items));
    }
  }
}

import { warn } from "./errors.js";

/** A member of anything, or undefined. The SDKs are read this way, so that none is a dependency. */
export function member(value: unknown, name: PropertyKey): unknown {
  const hasMembers = (typeof value === "object" && value !== null) || typeof value === "function";
  return hasMembers ? Reflect.get(value, name) : undefined;
}

export function textMember(value: unknown, name: string): string | undefined {
  const text = member(value, name);
  return typeof text === "string" ? text : undefined;
}

/** A method of anything, or undefined. It is called on its owner, whose private members a copy lacks. */
export function method(owner: unknown, name: string): Method | undefined {
  const found = member(owner, name);
  return typeof found === "function" ? (found as Method).bind(owner) : undefined;
}

export type Method = (...args: unknown[]) => unknown;

export function listMember(value: unknown, name: string): unknown[] {
  const list = member(value, name);
  return Array.isArray(list) ? list : [];
}

/** Goes by the depth of the prototypes, since a test runner may have an `Object` of its own. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) {
    return false;
  }
  const prototype = Reflect.getPrototypeOf(value);
  return prototype === null || Reflect.getPrototypeOf(prototype) === null;
}

export function isAsyncIterable(value: unknown): value is AsyncIterable<unknown> {
  return typeof member(value, Symbol.asyncIterator) === "function";
}

/** Such as `AsyncFunction` or `Generator`. */
export function tagOf(value: unknown): unknown {
  return member(value, Symbol.toStringTag);
}

/** A copy with the same prototype and hidden members, in which some members differ. */
export function copyWith<T extends object>(original: T, changes: object): T {
  const members = { ...Object.getOwnPropertyDescriptors(original), ...Object.getOwnPropertyDescriptors(changes) };
  return Object.create(Reflect.getPrototypeOf(original), members) as T;
}

/** Undefined for what is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The members of a request. One that has no JSON form is left out, which makes it unknown to the rules. */
export function encode(members: Record<string, unknown>): string {
  const encoded: string[] = [];
  for (const [name, value] of Object.entries(members)) {
    try {
      const json = JSON.stringify(value, keepContent) as string | undefined;
      if (json !== undefined) {
        encoded.push(`"${name}":${json}`);
      }
    } catch (error) {
      warn(`the ${name} of a call cannot be recorded: ${String(error)}`);
    }
  }
  return encoded.join(",");
}

/** Converts what JSON would refuse, or silently turn into `{}` or null. */
function keepContent(_key: string, value: unknown): unknown {
  if (typeof value === "bigint") {
    return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  }
  if ((typeof value === "number" && !Number.isFinite(value)) || value instanceof Error || value instanceof RegExp) {
    return String(value);
  }
  if (value instanceof Map) {
    return Object.fromEntries(value as Map<PropertyKey, unknown>);
  }
  return value instanceof Set ? [...(value as Set<unknown>)] : value;
}

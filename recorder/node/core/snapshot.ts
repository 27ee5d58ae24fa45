// Copies of the application's values, as plain JSON data of bounded size.
// None of the application's code runs here: no getter, no `toJSON`, no iterator and no trap of a proxy.

import { EventEmitter } from "node:events";
import { types } from "node:util";

/** Levels of nesting, items of one container, characters of one string, and characters in all. */
export interface Limits {
  depth: number;
  items: number;
  text: number;
  total: number;
}

export const LOGGED: Limits = { depth: 64, items: 100_000, text: 4_000_000, total: 8_000_000 };
export const MODEL_CONTENT: Limits = { depth: 32, items: 20_000, text: 400_000, total: 1_000_000 };
export const VALUES: Limits = { depth: 8, items: 200, text: 4_000, total: 64_000 };
export const LOCALS: Limits = { depth: 4, items: 30, text: 500, total: 3_000 };

// Read backwards from a cut: the word that it split, then groups of digits or capitals, as in a card number or IBAN.
const SPLIT_VALUE = /^[^\s"',;&<>]{0,1024}(?:[ ()+.-]{1,2}[0-9A-Z]{1,6}(?![a-z])){0,8}/;
const MANY_KEYS = 10_000;
const large = new WeakSet<object>();
const RealDate = Date;
const RealUrl = URL;

/** A copy that JSON can hold. What is cut or cannot be copied is marked `<...>`, and `undefined` becomes null. */
export function snapshot(value: unknown, limits = VALUES): unknown {
  return new Copier(limits).copy(value, limits.depth);
}

/** Text within a limit. Redaction might not know half a secret, so the value that the cut went through is dropped. */
export function plainText(text: string, limit = VALUES.text): string {
  if (text.length <= limit) return text;
  const backwards = text
    .slice(Math.max(0, limit - 1100), limit)
    .split("")
    .reverse()
    .join("");
  const split = SPLIT_VALUE.exec(backwards)?.[0].length ?? 0;
  return `${text.slice(0, limit - split)}<cut: ${text.length} characters in all>`;
}

export function isObject(value: unknown): value is Record<PropertyKey, unknown> {
  return typeof value === "object" && value !== null;
}

/** A property that an object or one of its prototypes stores. One behind a getter or a proxy gives undefined. */
export function stored(value: unknown, key: PropertyKey): unknown {
  let owner = value;
  while ((isObject(owner) || typeof owner === "function") && !types.isProxy(owner)) {
    const descriptor = Object.getOwnPropertyDescriptor(owner, key);
    if (descriptor) return descriptor.value;
    owner = Object.getPrototypeOf(owner);
  }
  return undefined;
}

/** An object's keys. Listing a million takes most of a second, so an object that had very many gives none again. */
export function keysOf(value: object): string[] | undefined {
  if (large.has(value)) return undefined;
  const keys = Object.keys(value);
  if (keys.length > MANY_KEYS) large.add(value);
  return keys;
}

/** The name of an object's class. */
export function className(value: object): string {
  if (types.isProxy(value)) return "Proxy";
  const name = stored(stored(Object.getPrototypeOf(value), "constructor"), "name");
  return typeof name === "string" && name ? name : "Object";
}

class Copier {
  private left: number;
  private readonly inside: object[] = [];

  constructor(private readonly limits: Limits) {
    this.left = limits.total;
  }

  copy(value: unknown, depth: number): unknown {
    this.left -= 8;
    switch (typeof value) {
      case "string": {
        const text = plainText(value, this.limits.text);
        this.left -= text.length;
        return text;
      }
      case "number":
        return Number.isFinite(value) ? value : Number.isNaN(value) ? "<nan>" : value > 0 ? "<inf>" : "<-inf>";
      case "bigint":
        return Number.isSafeInteger(Number(value)) ? Number(value) : this.copy(String(value), 0);
      case "boolean":
        return value;
      case "symbol":
        return `<${value.toString()}>`;
      case "function":
        return "<function>";
      default:
        return isObject(value) ? this.copyOnce(value, depth) : null;
    }
  }

  private copyOnce(value: object, depth: number): unknown {
    if (this.inside.includes(value)) return "<cycle>";
    this.inside.push(value);
    try {
      return this.copyObject(value, depth);
    } catch {
      return `<unreadable ${className(value)}>`;
    } finally {
      this.inside.pop();
    }
  }

  private copyObject(value: object, depth: number): unknown {
    if (types.isProxy(value)) return "<Proxy>";
    if (Array.isArray(value)) return this.list(value.length, depth, (index) => stored(value, index));
    const name = className(value);
    if (large.has(value) && this.limits.items < MANY_KEYS) return `<cut: more than ${MANY_KEYS} keys>`;
    if (name === "Object") return this.fields(value, keysOf(value) ?? Object.keys(value), depth);
    if (types.isDate(value)) {
      return Number.isNaN(RealDate.prototype.getTime.call(value))
        ? "<Invalid Date>"
        : RealDate.prototype.toISOString.call(value);
    }
    if (types.isUint8Array(value)) return this.bytes(Buffer.from(value.buffer, value.byteOffset, value.byteLength));
    if (types.isAnyArrayBuffer(value)) return this.bytes(Buffer.from(value));
    if (types.isArrayBufferView(value)) return `<${name}>`;
    if (types.isSet(value)) {
      const items = Set.prototype.values.call(value);
      return this.list(Reflect.get(Set.prototype, "size", value), depth, () => items.next().value);
    }
    if (types.isMap(value)) {
      return this.entries(Map.prototype.entries.call(value), Reflect.get(Map.prototype, "size", value), depth);
    }
    if (types.isRegExp(value)) return this.copy(`/${Reflect.get(RegExp.prototype, "source", value)}/`, 0);
    if (name === "URL" && value instanceof RealUrl) return this.copy(Reflect.get(RealUrl.prototype, "href", value), 0);
    // Sockets, requests, clients and pools lead to everything else in the process.
    if (depth <= 0 || (this.limits !== LOGGED && value instanceof EventEmitter)) return `<${name}>`;
    const keys = (keysOf(value) ?? Object.keys(value)).filter((key) => !key.startsWith("_"));
    if (types.isNativeError(value) && !keys.includes("message")) keys.unshift("message");
    const fields = this.fields(value, keys, depth);
    return isObject(fields) && Object.keys(fields).length ? { __type__: name, ...fields } : `<${name}>`;
  }

  private bytes(bytes: Buffer): string {
    const text = bytes.length <= this.limits.text ? bytes.toString() : "\0";
    const isText = !text.includes("\ufffd") && !text.includes("\0");
    return isText ? `<${bytes.length} bytes> ${this.copy(text, 0) as string}` : `<${bytes.length} bytes>`;
  }

  private fields(value: object, keys: string[], depth: number): unknown {
    const entries = keys.slice(0, this.limits.items).map((key): [string, unknown] => {
      const descriptor = Object.getOwnPropertyDescriptor(value, key) ?? { value: stored(value, key) };
      return [key, "value" in descriptor ? descriptor.value : "<getter>"];
    });
    return this.entries(entries, keys.length, depth);
  }

  private entries(entries: Iterable<[unknown, unknown]>, size: number, depth: number): unknown {
    if (depth <= 0 && size) return `<cut: ${size} keys>`;
    const copied: Record<string, unknown> = {};
    let count = 0;
    for (const [key, item] of entries) {
      if (this.left < 0 || count >= this.limits.items) break;
      const name = String(this.copy(key, 0));
      const isTaken = name === "__proto__" || Object.hasOwn(copied, name);
      copied[isTaken ? `${name} (${count})` : name] = this.copy(item, depth - 1);
      count++;
    }
    if (count < size) copied["<cut>"] = `${size} keys in all`;
    return copied;
  }

  private list(size: number, depth: number, itemAt: (index: number) => unknown): unknown {
    if (depth <= 0 && size) return `<cut: ${size} items>`;
    const copied: unknown[] = [];
    while (copied.length < Math.min(size, this.limits.items) && this.left >= 0) {
      copied.push(this.copy(itemAt(copied.length), depth - 1));
    }
    if (copied.length < size) copied.push(`<cut: ${size} items in all>`);
    return copied;
  }
}

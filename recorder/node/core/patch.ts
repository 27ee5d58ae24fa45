// The ways into a library: a hook for when it is loaded, and a wrapper for its functions.

import diagnostics from "node:diagnostics_channel";
import { EventEmitter } from "node:events";
import Module, { createRequire } from "node:module";

import { attempt, guarded } from "./guard";

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- a library's function takes anything
export type AnyFunction = (this: any, ...args: any[]) => unknown;
type Hook = (exports: never, filename: string) => unknown;

const INSTALLED = "/node_modules/";
const hooks = new Map<string, Hook[]>();
const wrappers = new WeakSet<AnyFunction>();
/** Node forgets a channel, with its subscribers, when nothing refers to it. */
const channels: diagnostics.Channel[] = [];

/**
 * Calls `hook` with the exports of each copy of a CommonJS file, just after it has run. `name` is a file of a package,
 * as `pg/lib/client.js`, or a package's name for its main file. If `hook` returns something, that replaces the exports.
 */
// eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- the hook declares what it expects
export function onLoad<Exports>(name: string, hook: (exports: Exports, filename: string) => unknown): void {
  hooks.set(name, [...(hooks.get(name) ?? []), hook]);
}

/** Runs the hooks for a file that has been loaded. A test runner with a module system of its own needs this call. */
export const loaded = guarded((filename: string, module: { exports: unknown }): void => {
  const at = filename.lastIndexOf(INSTALLED);
  if (at < 0) return;
  const file = filename.slice(at + INSTALLED.length);
  const name = packageOf(file);
  const ofPackage = hooks.has(name) && mainFile(name, filename) === filename ? hooks.get(name) : undefined;
  for (const hook of [...(hooks.get(file) ?? []), ...(ofPackage ?? [])]) {
    const replacement = attempt(() => hook(module.exports as never, filename));
    if (replacement !== undefined) module.exports = replacement;
  }
});

/** Whether `loaded` may have something to do for a file. */
export function hasHooks(filename: string): boolean {
  const file = filename.slice(filename.lastIndexOf(INSTALLED) + INSTALLED.length);
  return hooks.has(file) || hooks.has(packageOf(file));
}

function packageOf(file: string): string {
  return file.split("/", file.startsWith("@") ? 2 : 1).join("/");
}

function mainFile(name: string, from: string): string | undefined {
  try {
    return createRequire(from).resolve(name);
  } catch {
    return undefined; // it has only ES modules
  }
}

/** How many CommonJS files have been loaded. */
export const loading = { count: 0 };

export function watchLoading(): void {
  patch(Module.prototype, "load", (original) => {
    return function (this: Module, ...args: [string]) {
      loading.count++;
      const result = original.apply(this, args);
      loaded(args[0], this);
      return result;
    };
  });
}

/**
 * Replaces a method, if it is there and is not replaced yet. The wrapper gets the original's name, length and
 * properties. It must guard its own work, and call the original outside the guard.
 */
export function patch(owner: unknown, method: PropertyKey, wrap: (original: AnyFunction) => AnyFunction): void {
  attempt(() => {
    const original = (owner as Record<PropertyKey, unknown> | undefined)?.[method] as AnyFunction | undefined;
    if (typeof original !== "function" || wrappers.has(original)) return;
    // `node:domain` replaces the `emit` that every emitter inherits, so that is looked up at each call.
    const isInherited = method === "emit" && original === (EventEmitter.prototype as { emit: unknown }).emit;
    const wrapper = disguised(wrap(isInherited ? inheritedEmit : original), original);
    const { enumerable = false } = Object.getOwnPropertyDescriptor(owner, method) ?? {};
    Reflect.defineProperty(owner as object, method, { value: wrapper, enumerable, writable: true, configurable: true });
  });
}

function inheritedEmit(this: EventEmitter, ...args: [string]): boolean {
  return EventEmitter.prototype.emit.apply(this, args);
}

/** Gives a wrapper the name, length and properties of the function that it stands for. */
export function disguised<Wrapper extends AnyFunction>(wrapper: Wrapper, original: AnyFunction): Wrapper {
  for (const key of Reflect.ownKeys(original)) {
    const descriptor = Object.getOwnPropertyDescriptor(original, key);
    if (descriptor && key !== "arguments" && key !== "caller") Reflect.defineProperty(wrapper, key, descriptor);
  }
  wrappers.add(wrapper);
  return wrapper;
}

/** Listens to a diagnostics channel, inside the guard. */
// eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- the listener declares what it expects
export function subscribe<Message>(name: string, listener: (message: Message) => void): void {
  channels.push(diagnostics.channel(name));
  diagnostics.subscribe(name, guarded(listener) as (message: unknown) => void);
}

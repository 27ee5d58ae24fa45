// Where a query comes from. That is taken when it is called, since a socket's callbacks belong to whoever opened it.

import { AsyncLocalStorage } from "node:async_hooks";

import { caller, locate, type StackFrame } from "../core/frames";
import { attempt } from "../core/guard";
import { patch, type AnyFunction } from "../core/patch";
import { bind, current, type Span } from "../core/spans";
import { linesOf } from "../errors/source";
import { Cache } from "./cache";

export interface Origin {
  within: Span | undefined;
  /** The application's line, as `path:line`. */
  caller: string | undefined;
}

const LINES_ABOVE = 12;
const DRIVER_CALL = /\.(?:query|execute|prepare|exec|raw)(?:<[^()]*>)?\(\s*(?:\.\.\.)?([\w$]*)\s*([,)])?/g;

/** For a library that gets to its driver only in a later turn, the line that called the library. */
export const inherited = new AsyncLocalStorage<{ caller?: string }>();
const wrappers = new Cache<boolean>();
let given: Origin | undefined;

export function origin(): Origin {
  return given ?? { within: current(), caller: queryCaller() ?? inherited.getStore()?.caller };
}

/** Returns the application's line. A function that is handed the statement says less than its caller. */
export function queryCaller(): string | undefined {
  return caller(undefined, (frame) => wrappers.get(`${frame.filename}:${frame.line}`, () => isWrapper(frame)));
}

/** Calls a function, and gives an origin to the queries that it sends before it returns. */
export function callFrom(from: Origin | undefined, work: AnyFunction, self: unknown, args: unknown[]): unknown {
  const before = given;
  given = from;
  try {
    return work.apply(self, args);
  } finally {
    given = before;
  }
}

/** Has the origin of a pool's queries outlast their wait in `connect`, the method that lends a connection. */
export function followPool(pool: unknown, connect: string, queries: string[]): void {
  for (const method of queries) {
    patch(pool, method, (original) => {
      return function (this: unknown, ...args: unknown[]) {
        return callFrom(attempt(origin), original, this, args);
      };
    });
  }
  patch(pool, connect, (original) => {
    return function (this: unknown, ...args: unknown[]) {
      const [callback] = args as (AnyFunction | undefined)[];
      const from = given;
      if (typeof callback === "function") {
        args[0] = bind(function (this: unknown, ...results: unknown[]) {
          return callFrom(from, callback, this, results);
        });
      }
      return callFrom(undefined, original, this, args);
    };
  });
}

/** Tells from the source whether the statement that a line passes to the driver is a parameter of its function. */
function isWrapper({ filename, line }: StackFrame): boolean {
  const lines = linesOf(locate(filename).absolute ?? "").slice(Math.max(0, line - 1 - LINES_ABOVE), line);
  if (lines.some((text) => text.length > 500)) return false;
  const [, name, end] = [...lines.slice(-3).join("\n").matchAll(DRIVER_CALL)].at(-1) ?? [];
  if (!name || !end) return false;
  const word = String.raw`(?<![\w$])${name.replaceAll("$", "\\$")}(?![\w$])`;
  const declared = String.raw`(?:const|let|var)\s+${word}`;
  const parameter = String.raw`(?<!\b(?:if|for|while|switch) ?)\([^()]*${word}[^()]*\)(?::[^\n;=]*)? ?(?:=>|\{)`;
  const bindings = lines.join("\n").matchAll(new RegExp(`${declared}|(${parameter})`, "g"));
  return Boolean([...bindings].at(-1)?.[1]);
}

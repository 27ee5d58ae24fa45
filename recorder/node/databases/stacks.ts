// An error that a driver throws through the recorder's wrappers gets the stack that it would have had without them.

import { OWN_NAMES } from "../core/frames";
import { attempt } from "../core/guard";
import type { AnyFunction } from "../core/patch";
import { isError } from "../errors/exceptions";

/** The most wrappers that are on a stack at once. */
const MAX_WRAPPERS = 8;

/**
 * Returns the error, for `wrapper` to throw again. Above an uncaught error Node prints the line that threw it last,
 * unless that line holds a certain text. So the caller spells out that text.
 */
// eslint-disable-next-line @typescript-eslint/no-unused-vars
export function withOwnStack(error: unknown, wrapper: AnyFunction, _mark: "node-do-not-add-exception-line"): unknown {
  const limit = Error.stackTraceLimit;
  attempt(() => {
    if (!isError(error) || typeof error.stack !== "string") return;
    const innermost = error.stack.split("\n").find(isFrame) ?? "";
    if (isOwn(innermost)) {
      Reflect.set(Error, "stackTraceLimit", limit + MAX_WRAPPERS);
      Error.captureStackTrace(error, wrapper);
    }
    let frames = 0;
    const lines = error.stack.split("\n").filter((line) => !isFrame(line) || (!isOwn(line) && frames++ < limit));
    Reflect.set(error, "stack", lines.join("\n"));
  });
  Reflect.set(Error, "stackTraceLimit", limit);
  return error;
}

function isFrame(line: string): boolean {
  return line.startsWith("    at ");
}

function isOwn(line: string): boolean {
  return OWN_NAMES.some((name) => line.includes(name));
}

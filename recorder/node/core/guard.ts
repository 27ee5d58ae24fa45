// The one guard around the recorder's own code, so that its failures never reach the application.

import { writeSync } from "./real";

const DEBUG = Boolean(process.env.CRUMBS_DEBUG);
const MAX_WARNINGS = 3;
const warned = new Set<string>();

/** Runs `work`, and returns undefined if it throws. With `$CRUMBS_DEBUG` set, the error is printed. */
export function attempt<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch (error) {
    report(error);
    return undefined;
  }
}

/** A function that does as `attempt` at each call. */
export function guarded<Args extends unknown[], Result>(work: (...args: Args) => Result) {
  return (...args: Args): Result | undefined => {
    try {
      return work(...args);
    } catch (error) {
      report(error);
      return undefined;
    }
  };
}

/** Says on stderr why events are not being recorded. */
export function warnOnce(message: string): void {
  if (warned.has(message) || warned.size >= MAX_WARNINGS) return;
  warned.add(message);
  print(message);
}

function report(error: unknown): void {
  if (!DEBUG || (error instanceof RangeError && error.message.includes("call stack"))) return;
  print(`internal error\n${error instanceof Error ? String(error.stack) : typeof error}`);
}

function print(message: string): void {
  try {
    writeSync(2, `crumbs: ${message}\n`);
  } catch {
    // stderr is closed or full
  }
}

// Sends the last events when the process ends.

import { attempt, guarded } from "../core/guard";
import { patch } from "../core/patch";
import { onProcessEvent } from "../core/process";
import { flushSync, handOver } from "./sender";

/** Each is called when the process ends, to finish the spans that it has left open. */
export const atExit: (() => void)[] = [];

let hasFailed = false;

const flushAtExit = guarded(() => {
  for (const finish of atExit) attempt(finish);
  hasFailed ||= !flushSync();
});

export function install(): void {
  onProcessEvent("exit", flushAtExit, { last: true });
  // `process.exit` goes straight to this when a listener of `exit` calls it.
  patch(process, "reallyExit", (original) => {
    return function (this: unknown, ...args: unknown[]) {
      flushAtExit();
      return original.apply(this, args);
    };
  });
  // A handler of a signal often ends by raising that signal again.
  for (const name of ["kill", "abort", "execve"]) {
    patch(process, name, (original) => {
      return function (this: unknown, ...args: unknown[]) {
        if (name !== "kill" || (args[0] === process.pid && args[1] !== 0)) attempt(handOver);
        return original.apply(this, args);
      };
    });
  }
}

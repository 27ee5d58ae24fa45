// Sends the last events when the process ends.

import { attempt, guarded } from "../core/guard";
import { patch } from "../core/patch";
import { onProcessEvent } from "../core/process";
import { flushSync, handOver } from "./sender";

let hasFailed = false;

const flushAtExit = guarded(() => {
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

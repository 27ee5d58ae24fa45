// Sends the last events when the process ends. It adds no listener, which the application could count or remove.

import { attempt, guarded } from "../core/guard";
import { patch } from "../core/patch";
import { flushSync, handOver } from "./sender";

let hasFailed = false;

const flushAtExit = guarded(() => {
  hasFailed ||= !flushSync();
});

export function install(): void {
  patch(process, "emit", (original) => {
    return function (this: unknown, ...args: unknown[]) {
      try {
        return original.apply(this, args);
      } finally {
        if (args[0] === "exit") flushAtExit();
      }
    };
  });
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

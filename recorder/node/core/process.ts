// Follows the events of `process` without a listener, which the application could count or remove, and which would
// change what Node does with an uncaught error.

import { guarded } from "./guard";
import { patch } from "./patch";

type Listener = (value: unknown) => void;

const before = new Map<unknown, Listener>();
const after = new Map<unknown, Listener>();

/** Calls `listener` before the application's listeners, or after them. An event takes one of each. */
export function onProcessEvent(type: string, listener: Listener, { last = false } = {}): void {
  (last ? after : before).set(type, guarded(listener));
  patch(process, "emit", (original) => {
    return function (this: unknown, ...args: unknown[]) {
      before.get(args[0])?.(args[1]);
      try {
        return original.apply(this, args);
      } finally {
        after.get(args[0])?.(args[1]);
      }
    };
  });
}

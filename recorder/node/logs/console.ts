// The console. The message is the text that it wrote, so the arguments' own formatting does not run twice.

import { Console } from "node:console";

import { guarded } from "../core/guard";
import { patch } from "../core/patch";
import { stringify } from "../core/real";
import { snapshot } from "../core/snapshot";
import { type Level, nesting, recordLog } from "./record";

const LEVELS: Record<string, Level> = { debug: "debug", log: "info", info: "info", warn: "warning", error: "error" };

let written: unknown;

const record = guarded((level: Level, values: unknown[]) => {
  const copied = () =>
    values.map((value) => (typeof value === "string" ? value : stringify(snapshot(value)))).join(" ");
  const message = typeof written === "string" ? written : copied();
  if (message.trim()) recordLog({ logger: "console", level, message, values, isPrinted: true });
});

/** A test runner makes a console of its own from the class. */
export function install(): void {
  const write = Object.getOwnPropertySymbols(Console.prototype).find((key) => key.description === "kWriteToConsole");
  for (const owner of [console, Console.prototype]) {
    if (write) {
      patch(owner, write, (original) => {
        return function (this: unknown, ...args: unknown[]) {
          if (nesting.depth === 1) written = args[1];
          return original.apply(this, args);
        };
      });
    }
    for (const [method, level] of Object.entries(LEVELS)) {
      patch(owner, method, (original) => {
        return function (this: unknown, ...args: unknown[]) {
          if (nesting.depth++ === 0) written = undefined;
          try {
            return original.apply(this, args);
          } finally {
            if (--nesting.depth === 0) record(level, args);
          }
        };
      });
    }
  }
}

// The console. The message is the text that it wrote, so the arguments' own formatting does not run twice.

import { Console } from "node:console";

import { guarded } from "../core/guard";
import { patch } from "../core/patch";
import { stringify } from "../core/real";
import { snapshot } from "../core/snapshot";
import { type Level, nesting, recordLog } from "./record";

export const LEVELS: Record<string, Level> = {
  debug: "debug",
  log: "info",
  info: "info",
  warn: "warning",
  error: "error",
};

let written: unknown;

const record = guarded((level: Level, values: unknown[]) => {
  const copied = () =>
    values.map((value) => (typeof value === "string" ? value : stringify(snapshot(value)))).join(" ");
  const message = typeof written === "string" ? written : copied();
  if (message.trim()) recordLog({ logger: "console", level, message, values, isPrinted: true });
});

const WRITE = Object.getOwnPropertySymbols(Console.prototype).find((key) => key.description === "kWriteToConsole");

/** Records what a console, or each instance of a class of consoles, is given. */
export function patchConsole(owner: object): void {
  if (WRITE) {
    patch(owner, WRITE, (original) => {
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

export function install(): void {
  patchConsole(console);
  patchConsole(Console.prototype); // a test runner makes a console of its own
}

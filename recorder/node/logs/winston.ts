// winston. The record is what the logger's format gives, so a format that hides or drops something does so here too.

import { guarded } from "../core/guard";
import { onLoad, patch } from "../core/patch";
import { stringify } from "../core/real";
import { isObject, snapshot, stored } from "../core/snapshot";
import { type Level, nesting, recordLog } from "./record";

interface Logger {
  transports: { name?: string }[];
  isLevelEnabled(level: string): boolean;
}

const LEVEL = Symbol.for("level");
const SPLAT = Symbol.for("splat");
const LEVELS: Record<string, Level> = {
  emerg: "critical",
  alert: "critical",
  crit: "critical",
  fatal: "critical",
  error: "error",
  warn: "warning",
  warning: "warning",
  notice: "info",
  info: "info",
  http: "info",
};
const STANDARD_FIELDS = new Set(["level", "message", "timestamp", "stack"]);

/** The record that is being formatted. */
let given: unknown;

const record = guarded((logger: Logger, info: unknown) => {
  const level = stored(info, LEVEL);
  if (!isObject(info) || typeof level !== "string" || !logger.isLevelEnabled(level)) return;
  const message = stored(info, "message") ?? "";
  const keys = Object.keys(info).filter((key) => !STANDARD_FIELDS.has(key));
  recordLog({
    logger: "winston",
    level: LEVELS[level] ?? "debug",
    message: typeof message === "string" ? message : stringify(snapshot(message)),
    attributes: Object.fromEntries(keys.map((key) => [key, stored(info, key)])),
    values: [given, ...["message", "error", "err"].map((key) => stored(given, key))].concat(stored(given, SPLAT)),
    isPrinted: logger.transports.some((transport) => transport.name === "console"),
  });
});

export function install(): void {
  onLoad("winston/lib/winston/logger.js", ({ prototype }: { prototype: object }) => {
    patch(prototype, "_transform", (original) => {
      return function (this: Logger, ...args: unknown[]) {
        given = args[0];
        nesting.depth++;
        try {
          return original.apply(this, args);
        } finally {
          nesting.depth--;
          given = undefined;
        }
      };
    });
    patch(prototype, "push", (original) => {
      return function (this: Logger, ...args: unknown[]) {
        record(this, args[0]);
        return original.apply(this, args);
      };
    });
  });
}

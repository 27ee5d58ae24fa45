// pino. The record is read from the line that pino made, so its serializers and `redact` have been applied.

import type { Data } from "../core/event";
import { guarded } from "../core/guard";
import { onLoad, patch } from "../core/patch";
import { parseJson } from "../core/real";
import { isObject, stored } from "../core/snapshot";
import { type Level, recordLog } from "./record";

/** The keys under which a copy of pino keeps a logger's settings. */
type Symbols = Record<"messageKeySym" | "errorKeySym" | "streamSym", symbol>;

const LEVELS: [number, Level][] = [
  [60, "critical"],
  [50, "error"],
  [40, "warning"],
  [30, "info"],
];
const STANDARD_FIELDS = new Set(["level", "time", "pid", "hostname", "name"]);

const record = guarded((symbols: Symbols, logger: object, line: string, given: unknown, level: number) => {
  const fields = parseLine(line);
  const messageKey = stored(logger, symbols.messageKeySym) as string;
  const errorKey = stored(logger, symbols.errorKeySym) as string;
  const stream = stored(logger, symbols.streamSym);
  const { [messageKey]: message } = fields;
  const attributes = Object.entries(fields)
    .filter(([key]) => key !== messageKey && !STANDARD_FIELDS.has(key))
    .map(([key, value]) => [key, key === errorKey ? withoutStack(value) : value] as const);
  recordLog({
    logger: typeof fields.name === "string" ? fields.name : "pino",
    level: LEVELS.find(([least]) => level >= least)?.[1] ?? "debug",
    message: typeof message === "string" ? message : line.trimEnd(),
    attributes: Object.fromEntries(attributes),
    values: [stored(given, errorKey), stored(given, "error")],
    isPrinted: !goesToFile(stream),
  });
});

/** Where a transport's thread writes is not known, and is taken to be the output. */
function goesToFile(stream: unknown): boolean {
  const descriptor = stored(stream, "fd");
  return typeof descriptor === "number" ? descriptor !== 1 && descriptor !== 2 : stored(stream, "path") !== undefined;
}

/** A custom `timestamp` function can make the line invalid. */
function parseLine(line: string): Data {
  try {
    return parseJson(line) as Data;
  } catch {
    return {};
  }
}

/** The stack is in the `exception` event. */
function withoutStack(value: unknown): unknown {
  return isObject(value) ? Object.fromEntries(Object.entries(value).filter(([key]) => key !== "stack")) : value;
}

export function install(): void {
  let newest: Symbols;
  onLoad("pino/lib/symbols.js", (exports: Symbols) => void (newest = exports));
  onLoad("pino/lib/tools.js", (tools: object) => {
    const symbols = newest;
    patch(tools, "asJson", (original) => {
      return function (this: object, ...args: [unknown, unknown, number]) {
        const line = original.apply(this, args) as string;
        record(symbols, this, line, args[0], args[2]);
        return line;
      };
    });
  });
}

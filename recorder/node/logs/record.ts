// What all loggers record alike.

import type { Data } from "../core/event";
import { caller } from "../core/frames";
import { processBundle } from "../core/ids";
import { plainText, snapshot } from "../core/snapshot";
import { current, emit, type Span } from "../core/spans";
import { errorType, isError, passedOwnCode, recordException } from "../errors/exceptions";

export type Level = "debug" | "info" | "warning" | "error" | "critical";

export interface LogRecord {
  logger: string;
  level: Level;
  message: string;
  attributes?: Data;
  /** What was given to the logger. The first error among these is recorded with the message. */
  values: unknown[];
  /** Whether it goes to this process's output. */
  isPrinted: boolean;
}

const MAX_MESSAGE = 64_000;
// eslint-disable-next-line no-control-regex -- a colour in the middle of a secret would hide it from redaction
const COLOUR = /\x1b\[[0-9;]*m/g;

/** Above zero while a logger is at work, so that what it writes to the console is no second event. */
export const nesting = { depth: 0 };

/** Requests that Express itself has answered with a 4xx. It prints the error, which is the client's and in the reply. */
export const refused = new WeakSet<Span>();

export function recordLog({ logger, level, message, attributes, values, isPrinted }: LogRecord): void {
  const span = current();
  const error = values.find(isError);
  // `crumbs run` stores the output in the command's bundle. A request or a test needs its own copy.
  if (isPrinted && (!span || span.cid === processBundle())) {
    if (error && passedOwnCode(error)) recordException(error, true);
    return;
  }
  const line = caller();
  if (!line && logger === "console" && level === "error" && span && refused.delete(span.root)) return;
  const data: Data = { level, message: plainText(message.replace(COLOUR, ""), MAX_MESSAGE), caller: line };
  if (attributes && Object.keys(attributes).length) data.attributes = snapshot(attributes);
  const isFailure = level === "error" || level === "critical";
  if (error) data.exception = errorType(error);
  // An error that a framework logs has left the application's code. It logs that of a 4xx reply at a low level.
  // In what Next.js builds, its own code and the application's cannot be told apart.
  const isOwn = line !== undefined && !line.includes(".next/");
  if (error && (line || isFailure || level === "warning")) recordException(error, isOwn || undefined);
  emit("log", logger, data, { status: isFailure ? "error" : undefined });
}

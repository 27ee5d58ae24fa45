// Records an exception with its causes, frames, source lines and locals.

import { types } from "node:util";

import type { Data } from "../core/event";
import { locate, parseStack, type StackFrame } from "../core/frames";
import { guarded } from "../core/guard";
import { stringify } from "../core/real";
import { className, isObject, LOCALS, plainText, snapshot, stored } from "../core/snapshot";
import { current, emit, type Span } from "../core/spans";
import { statementAt } from "./source";

const MAX_CHAIN = 8;
const MAX_FRAMES = 60;
const MAX_MESSAGE = 16_000;

/** The bundle in which each exception was last recorded, and whether as handled. */
const recorded = new WeakMap<object, { cid: string | undefined; handled: boolean | undefined }>();

/**
 * Queues an `exception` event, unless this exception has been recorded on its way up. `handled` is undefined while
 * that is not known. One that was logged as handled and then escapes is recorded again.
 */
export const recordException = guarded((error: unknown, handled: boolean | undefined, within?: Span): void => {
  const span = within ?? current();
  if (isObject(error)) {
    const before = recorded.get(error);
    if (before && (!span || before.cid === span.cid) && !(before.handled && handled === false)) return;
    recorded.set(error, { cid: span?.cid, handled });
  }
  const data: Data = { ...describe(error), ...(handled === undefined ? { propagated: true } : { handled }) };
  const chain = chainOf(error);
  if (chain.length) data.chain = chain;
  emit("exception", errorType(error), data, { within: span ?? null, status: "error" });
});

export function isError(value: unknown): value is Error {
  return types.isNativeError(value) || (isObject(value) && !types.isProxy(value) && value instanceof Error);
}

/** The name that the error gives itself, or its class if that says more. */
export function errorType(error: unknown): string {
  if (!isError(error)) return "Error";
  const name = read(error, "name");
  const isTelling = typeof name === "string" && name && name.toLowerCase() !== "error";
  return isTelling ? plainText(name, 200) : className(error);
}

/** An exception as `Type: message`. */
export function errorText(error: unknown): string {
  return [errorType(error), messageOf(error)].filter(Boolean).join(": ");
}

function messageOf(error: unknown): string {
  const message = isError(error) ? read(error, "message") : (stored(error, "message") ?? error);
  return plainText(typeof message === "string" ? message : stringify(snapshot(message ?? "")), MAX_MESSAGE);
}

/** An error's name, message and stack may be getters, as in a `DOMException`. Printing the error would run them too. */
function read(error: Error, key: keyof Error): unknown {
  try {
    return error[key];
  } catch {
    return undefined;
  }
}

function describe(error: unknown): Data {
  const message = messageOf(error);
  const stack = isError(error) ? read(error, "stack") : undefined;
  // The message may quote another error's stack.
  const frames =
    typeof stack === "string" ? parseStack(message.includes("\n") ? stack.replace(message, "") : stack) : [];
  const described: Data = {
    type: errorType(error),
    message,
    frames: frames.slice(0, MAX_FRAMES).map(describeFrame).reverse(),
  };
  const attributes = isError(error) ? attributesOf(error) : [];
  if (attributes.length) described.attributes = snapshot(Object.fromEntries(attributes), LOCALS);
  return described;
}

/** What the thrower has added, such as `code` or `status`. */
function attributesOf(error: Error): [string, unknown][] {
  return Object.keys(error)
    .filter((key) => !/^(?:_|(?:name|message|stack|cause|errors)$)/.test(key))
    .map((key): [string, unknown] => [key, stored(error, key)])
    .filter(([, value]) => value !== undefined);
}

function describeFrame(frame: StackFrame): Data {
  const { file, inApp, absolute } = locate(frame.filename);
  const source = absolute && statementAt(absolute, frame.line);
  return { file, line: frame.line, column: frame.column, function: frame.function, in_app: inApp, source };
}

function chainOf(error: unknown): Data[] {
  const found = [error];
  const chain: Data[] = [];
  const add = (other: unknown, relation: string) => {
    if (other === undefined || other === null || chain.length >= MAX_CHAIN || found.includes(other)) return;
    found.push(other);
    chain.push({ ...describe(other), relation });
  };
  for (const link of found) {
    const members = stored(link, "errors");
    if (Array.isArray(members)) for (const member of members.slice(0, MAX_CHAIN).filter(isError)) add(member, "member");
    add(stored(link, "cause"), "cause");
  }
  return chain;
}

// Records an exception with its causes, frames, source lines and locals.

import { types } from "node:util";

import type { Data } from "../core/event";
import { locate, parseStack, type StackFrame } from "../core/frames";
import { guarded } from "../core/guard";
import { stringify } from "../core/real";
import { builtScript } from "../core/scripts";
import { className, isObject, LOCALS, plainText, snapshot, stored } from "../core/snapshot";
import { current, emit, type Span } from "../core/spans";
import { statementAt } from "./source";
import { stacksOfThrow, type ThrowFrame, thrownIn } from "./throws";

const MAX_CHAIN = 8;
const MAX_FRAMES = 60;
const MAX_MESSAGE = 16_000;

/** The bundle in which each exception was last recorded, and whether as handled. */
const recorded = new WeakMap<object, { cid: string | undefined; handled: boolean | undefined }>();
const withException = new WeakSet<Span>();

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
  if (span) withException.add(span.root);
  const data: Data = { ...describe(error), ...(handled === undefined ? { propagated: true } : { handled }) };
  const chain = chainOf(error);
  if (chain.length) data.chain = chain;
  emit("exception", errorType(error), data, { within: span ?? null, status: "error" });
});

/** For a failed run with no exception: records the last that the application, or a framework without a hook, caught. */
export function recordLastThrown(root: Span): void {
  const error = withException.has(root) ? undefined : thrownIn(root).find(passedOwnCode);
  if (error) recordException(error, true, root);
}

export function isError(value: unknown): value is Error {
  return types.isNativeError(value) || (isObject(value) && !types.isProxy(value) && value instanceof Error);
}

/** The name that the error gives itself, or its class if that says more. */
export function errorType(error: unknown): string {
  if (!isError(error)) return "Error";
  const name = read(error, "name");
  const isTelling = typeof name === "string" && name && name.toLowerCase() !== "error";
  // Node's own errors hide their class behind a getter.
  return isTelling ? plainText(name, 200) : className(error).replace(/^Object$/, "Error");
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
  const frames = framesOf(error).slice(0, MAX_FRAMES).map(describeFrame).reverse();
  const described: Data = { type: errorType(error), message: messageOf(error), frames };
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

/** The error's own frames, with the locals of its throws, and with the outer frames that V8's limit has cut off. */
function framesOf(error: unknown): ThrowFrame[] {
  const stack = isError(error) ? read(error, "stack") : undefined;
  const message = messageOf(error); // it may quote another error's stack
  const own = typeof stack === "string" ? parseStack(message.includes("\n") ? stack.replace(message, "") : stack) : [];
  const [first = [], ...later] = stacksOfThrow(error);
  if (!own.length) return first.slice(Math.max(0, first.findIndex(isOwn)));
  const unused = [...first];
  const frames = own.map((frame) => {
    const at = unused.findIndex((other) => other.filename === frame.filename && other.line === frame.line);
    if (at >= 0) return { ...frame, locals: unused.splice(0, at + 1)[at]?.locals };
    // It was made on one line and thrown on another, or caught after an `await` and thrown again.
    const isSame = (other: StackFrame) => other.filename === frame.filename && other.function === frame.function;
    return {
      ...frame,
      locals: frame.function.includes("<") ? undefined : [first, ...later].flat().find(isSame)?.locals,
    };
  });
  const last = own.at(-1);
  const lastUsed = first[first.length - unused.length - 1];
  const goesOn = lastUsed?.filename === last?.filename && lastUsed?.line === last?.line;
  return goesOn ? [...frames, ...unused.slice(0, unused.findLastIndex(isOwn) + 1)] : frames;
}

function isOwn(frame: StackFrame): boolean {
  return locate(frame.filename).inApp;
}

/** Whether the application's own code is on an error's stack. */
export function passedOwnCode(error: unknown): boolean {
  return framesOf(error).some(isOwn);
}

function describeFrame({ filename, line, column, function: name, locals }: ThrowFrame): Data {
  const { file, inApp, absolute } = locate(filename);
  const source = absolute && statementAt(absolute, line);
  const script = inApp ? builtScript(absolute) : undefined;
  return { file, line, column, function: name, in_app: inApp, source, locals, script };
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

// What was on the stack when an exception was thrown, with the locals of the application's frames.

import type { Debugger } from "node:inspector";

import type { Data } from "../core/event";
import { isOwnProgram, locate, type StackFrame, stackHere } from "../core/frames";
import { guarded } from "../core/guard";
import { objectsOf, pauseAtThrows } from "../core/pauses";
import { isObject } from "../core/snapshot";
import { current, onRoot, type Span } from "../core/spans";
import { copyLocals } from "./locals";

export interface ThrowFrame extends StackFrame {
  locals?: Data;
}

const MAX_FRAMES = 60;
const FRAMES_WITH_LOCALS = 8;
const MAX_THROWS = 3;
const SCOPES = new Set(["block", "catch", "local", "closure", "module", "script"]);

const throws = new WeakMap<object, { span: Span | undefined; stacks: ThrowFrame[][] }>();
const lastInRun = new WeakMap<Span, object[]>();
let lastText: { text: string } | undefined;

/** A string that is thrown has no identity, so only the last one is known. */
function keyOf(thrown: unknown): object | undefined {
  return isObject(thrown) ? thrown : lastText?.text === thrown ? lastText : undefined;
}

/** The stack at the first throws of an exception, each with its innermost frame first. */
export function stacksOfThrow(error: unknown): ThrowFrame[][] {
  const key = keyOf(error);
  return (key && throws.get(key)?.stacks) ?? [];
}

/** Lets a copy of an error have the stacks of its throws. */
export function copyThrows<Copy extends object>(error: unknown, copy: Copy): Copy {
  const known = isObject(error) && throws.get(error);
  if (known) throws.set(copy, known);
  return copy;
}

export function spanOfThrow(error: unknown): Span | undefined {
  return isObject(error) ? throws.get(error)?.span : undefined;
}

/** The last exceptions that were thrown in a request or test, the newest first. */
export function thrownIn(root: Span): object[] {
  return lastInRun.get(root) ?? [];
}

function noteThrow(thrown: unknown, callFrames: Debugger.CallFrame[]): void {
  if (typeof thrown === "string") lastText = { text: thrown };
  const error = keyOf(thrown);
  if (!error) return;
  const span = current();
  if (span && error === thrown) lastInRun.set(span.root, [error, ...thrownIn(span.root).slice(0, MAX_THROWS)]);
  const known = throws.get(error);
  // One error object may be thrown in many requests.
  const stacks = known && known.span?.root === span?.root ? known.stacks : [];
  throws.set(error, { span, stacks });
  if (stacks.length >= MAX_THROWS) return;
  let [next, withLocals] = [0, 0];
  const stack = stackHere(MAX_FRAMES).map(({ frame, site }): ThrowFrame => {
    if (!locate(frame.filename).inApp || withLocals++ >= FRAMES_WITH_LOCALS) return frame;
    const [line, column] = [(site.getLineNumber() ?? 0) - 1, (site.getColumnNumber() ?? 0) - 1];
    const at = callFrames.findIndex(
      ({ location }, index) => index >= next && location.lineNumber === line && location.columnNumber === column,
    );
    const paused = callFrames[at];
    if (!paused) return frame;
    next = at + 1;
    return { ...frame, locals: localsOf(paused, frame) };
  });
  if (withLocals) stacks.push(stack);
}

function localsOf(paused: Debugger.CallFrame, frame: StackFrame): Data | undefined {
  const scopes = paused.scopeChain.filter((scope) => SCOPES.has(scope.type));
  const objects = objectsOf([...scopes.map((scope) => scope.object.objectId), paused.this.objectId]);
  const outerFrom = scopes.findIndex((scope) => scope.type === "local") + 1 || scopes.length;
  const outer = [...objects.slice(outerFrom, scopes.length), paused.this.objectId && { this: objects.at(-1) }];
  return copyLocals(objects.slice(0, outerFrom), outer, frame);
}

export function install(): void {
  const watch = guarded(() => pauseAtThrows(noteThrow));
  onRoot.push(watch);
  if (isOwnProgram) watch();
}

// What was on the stack when an exception was thrown. A session of the inspector, which needs no port, pauses at each
// throw. A pause takes milliseconds, so their rate is limited.

import type { Debugger, Session } from "node:inspector";
import { createRequire } from "node:module";

import type { Data } from "../core/event";
import { isOwnProgram, locate, type StackFrame, stackHere } from "../core/frames";
import { attempt, guarded } from "../core/guard";
import { monotonic } from "../core/real";
import { settings } from "../core/settings";
import { isObject } from "../core/snapshot";
import { current, onRoot, type Span } from "../core/spans";
import { copyLocals } from "./locals";

export interface ThrowFrame extends StackFrame {
  locals?: Data;
}

const MAX_BURST = 100;
const PAUSES_PER_SECOND = 5;
/** A pause counts once more for each so many frames, which the inspector describes one by one. */
const FRAMES_PER_PAUSE = 50;
const MAX_FRAMES = 60;
const FRAMES_WITH_LOCALS = 8;
const MAX_THROWS = 3;
const RECEIVER = "crumbs.receive";
const SCOPES = new Set(["block", "catch", "local", "closure", "module", "script"]);

const throws = new WeakMap<object, { span: Span | undefined; stacks: ThrowFrame[][] }>();
const lastInRun = new WeakMap<Span, object[]>();

let inspector: typeof import("node:inspector") | undefined;
let session: Session | undefined;
let state: "new" | "watching" | "resting" | "off" = settings.environment.CRUMBS_NODE_LOCALS === "0" ? "off" : "new";
let credit = MAX_BURST;
let creditedAt = 0;
let isIgnoring = false;
let received: unknown[] = [];

/** The stack at the first throws of an exception, each with its innermost frame first. */
export function stacksOfThrow(error: unknown): ThrowFrame[][] {
  return (isObject(error) && throws.get(error)?.stacks) || [];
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

/** Has throws pass without a pause, or ends that. It is for those of the recorder, which would use up the rate. */
export function ignoreThrows(ignore: boolean): void {
  if (ignore !== isIgnoring && state === "watching") {
    session?.post("Debugger.setPauseOnExceptions", { state: ignore ? "none" : "all" });
  }
  isIgnoring = ignore;
}

function watch(): void {
  if (state === "watching" || state === "off" || (state === "resting" && addCredit() < PAUSES_PER_SECOND)) return;
  if (state === "new") {
    state = "off";
    if (!process.features.inspector || "permission" in process) return;
    inspector = createRequire(__filename)("node:inspector") as typeof import("node:inspector");
    if (inspector.url()) return; // a person's debugger would stop at each throw too
    Object.defineProperty(process, Symbol.for(RECEIVER), { value: (values: unknown[]) => (received = values) });
    session = new inspector.Session();
    session.connect();
    session.on(
      "Debugger.paused",
      guarded(({ params }) => onPause(params)),
    );
    session.post("Debugger.enable", { maxScriptsCacheSize: 0 });
  }
  session?.post("Debugger.setPauseOnExceptions", { state: "all" });
  state = "watching";
}

function addCredit(): number {
  const time = monotonic();
  credit = Math.min(MAX_BURST, credit + ((time - creditedAt) / 1000) * PAUSES_PER_SECOND);
  creditedAt = time;
  return credit;
}

function onPause({ reason, data, callFrames }: Debugger.PausedEventDataType): void {
  if (reason !== "exception" && reason !== "promiseRejection") return;
  const { objectId } = data as { objectId?: string };
  if (objectId) attempt(() => noteThrow(objectId, callFrames));
  credit = addCredit() - 1 - Math.floor(callFrames.length / FRAMES_PER_PAUSE);
  if (credit < 1 || inspector?.url()) {
    state = inspector?.url() ? "off" : "resting";
    session?.post("Debugger.setPauseOnExceptions", { state: "none" });
  }
  session?.post("Debugger.resume");
}

function noteThrow(objectId: string, callFrames: Debugger.CallFrame[]): void {
  const [error] = objectsOf([objectId]);
  if (!isObject(error)) return;
  const span = current();
  if (span) lastInRun.set(span.root, [error, ...thrownIn(span.root).slice(0, MAX_THROWS)]);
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

function localsOf(paused: Debugger.CallFrame, frame: StackFrame): Data {
  const scopes = paused.scopeChain.filter((scope) => SCOPES.has(scope.type));
  const objects = objectsOf([...scopes.map((scope) => scope.object.objectId), paused.this.objectId]);
  const outerFrom = scopes.findIndex((scope) => scope.type === "local") + 1 || scopes.length;
  const outer = [...objects.slice(outerFrom, scopes.length), paused.this.objectId && { this: objects.at(-1) }];
  return copyLocals(objects.slice(0, outerFrom), outer, frame);
}

/** The objects behind the inspector's ids. It gives none for code in a `vm` context that has no `process`. */
function objectsOf(ids: (string | undefined)[]): unknown[] {
  received = [];
  session?.post("Runtime.callFunctionOn", {
    objectId: ids[0],
    functionDeclaration: `function (...values) { globalThis.process?.[Symbol.for("${RECEIVER}")]?.(values); }`,
    arguments: ids.map((objectId) => ({ objectId })),
    silent: true,
  });
  const values = received;
  received = [];
  return values;
}

export function install(): void {
  onRoot.push(guarded(watch));
  if (isOwnProgram) watch();
}

// Follows which of the person's actions the running code acts for.
//
// Code acts for an action within the action's event, its short timers and the replies to its requests. Browsers let no
// script follow other promises, so for a moment those count as the last action's.

import { attempt, intercept } from "./guard";
import { newTraceId } from "./ids";
import { LIMITS, maskAddress } from "./masking";
import { type Parent, record } from "./transport";

const FOLLOW_MS = 1000;
const FOLLOW_AFTER_REPLY_MS = 250;
const LONGEST_ACTION_MS = 30_000;

export interface Action extends Parent {
  id: string;
  verb: string;
  /** When the first action of its bundle began, in epoch milliseconds. */
  began: number;
  /** Until then, code whose cause is unknown counts as this action's. */
  followedUntil: number;
  madeRequest?: boolean;
}

/** The action of the running task: null if it is known to have none, and undefined if nothing is known. */
let taskAction: Action | null | undefined;
let last: Action | undefined;
/** The last action of the bundle before that of `last`. */
let previous: Action | undefined;

// A message arrives in a task of its own, so it marks the end of the task that posted it.
const taskEnds = new MessageChannel();
let tasksEntered = 0;
taskEnds.port1.onmessage = () => {
  tasksEntered--;
  if (tasksEntered === 0) taskAction = undefined;
};

const listeners: ((action: Action) => void)[] = [];

/** The listener is called before the page reacts to the action. */
export function onAction(listener: (action: Action) => void): void {
  listeners.push(listener);
}

export function lastAction(): Action | undefined {
  return last;
}

export function isRecent(action: Action | null | undefined): action is Action {
  return Date.now() - (action?.began ?? 0) < LONGEST_ACTION_MS;
}

/** The action that the running task is known to act for. */
export function knownAction(): Action | null {
  return taskAction ?? null;
}

/** As `knownAction`, but where nothing is known, the last action if that was a moment ago. */
export function currentAction(): Action | null {
  if (taskAction !== undefined) return taskAction;
  return last && Date.now() < last.followedUntil ? last : null;
}

/** Records an action, in the bundle of its cause or else in a new one, and makes the running task act for it. */
export function beginAction(verb: string, name: string, details: object, cause: Action | null): void {
  const data = { action: verb, url: maskAddress(location.href, LIMITS.text), ...details };
  const { cid, id } = record(cause ?? { cid: newTraceId() }, { kind: "ui.action", name, data });
  if (cid !== last?.cid) previous = last;
  const action = { cid, id, verb, began: cause?.began ?? Date.now(), followedUntil: Date.now() + FOLLOW_MS };
  last = action;
  enter(action);
  for (const listener of listeners) attempt(() => listener(action));
}

export function resumeAfterReply(action: Action | null): void {
  enter(action);
  if (taskAction) taskAction.followedUntil = Math.max(taskAction.followedUntil, Date.now() + FOLLOW_AFTER_REPLY_MS);
}

/** If the running click has done nothing but ask for a flag, it is the action before it that went wrong. */
export function actionToFlag(): Action | undefined {
  const onlyFlags = taskAction === last && !last?.madeRequest;
  return onlyFlags && previous ? previous : last;
}

/** The callback of a short timeout acts for the action that set it. That of any other timer acts for none. */
export function followTimers(): void {
  for (const method of ["setTimeout", "setInterval"]) {
    intercept(window, method, (proceed, args) => {
      const [callback, delay] = args;
      if (typeof callback !== "function") return proceed(args);
      const isShortTimeout = method === "setTimeout" && attempt(() => Number(delay) > FOLLOW_MS) === false;
      const cause = isShortTimeout ? currentAction() : null;
      const followed = function (this: unknown, ...values: unknown[]): unknown {
        if (cause || currentAction()) enter(cause);
        return Reflect.apply(callback, this, values);
      };
      return proceed([followed, ...args.slice(1)]);
    });
  }
}

function enter(action: Action | null): void {
  taskAction = isRecent(action) ? action : null;
  tasksEntered++;
  taskEnds.port2.postMessage(null);
}

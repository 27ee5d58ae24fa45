// Changes of the address, each in the bundle of the action that caused it.

import { type Action, beginAction, currentAction, isRecent, knownAction } from "./causes";
import { attempt, intercept, listen } from "./guard";
import { traceparent } from "./ids";
import { LIMITS, maskAddress } from "./masking";
import { load, save, setCookie } from "./storage";

let address: string | undefined;

export function recordNavigation(): void {
  for (const method of ["pushState", "replaceState"]) {
    intercept(history, method, (proceed, args) => {
      const result = proceed(args);
      attempt(() => recordAddress(currentAction()));
      return result;
    });
  }
  listen("popstate", () => recordAddress(knownAction()));
  listen("beforeunload", leaveCause);
  attempt(() => recordAddress(takeCause()));
}

function recordAddress(cause: Action | null): void {
  if (address === location.pathname + location.hash) return;
  address = location.pathname + location.hash;
  beginAction("navigate", `open ${maskAddress(address, LIMITS.name)}`, {}, cause);
}

/** A form post or a link cannot carry a header, so the server gets the cause in a cookie, and the next page in storage. */
function leaveCause(): void {
  const cause = currentAction();
  if (!cause) return;
  setCookie("traceparent", traceparent(cause.cid, cause.id));
  save("sessionStorage", "cause", cause);
}

/** The action on the page before that led here. */
function takeCause(): Action | null {
  const cause = load("sessionStorage", "cause") as Action | null | undefined;
  save("sessionStorage", "cause", null);
  setCookie("traceparent", "");
  return isRecent(cause) ? cause : null;
}

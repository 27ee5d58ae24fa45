// Records after each action what has changed on the page, once its requests have been answered.

import { type Action, isRecent, lastAction, onAction } from "./causes";
import { later, listen } from "./guard";
import type { Host, PageScript } from "./page/host";
import { isWaitingForReply } from "./requests";
import { record, sendBeforeLeaving } from "./transport";

const CHECK_MS = 250;

let watched: { action: Action; changes: () => string; ifNone: string } | undefined;

export function describeChanges(script: PageScript, host: Host): void {
  onAction((action) => {
    // A click's submit and navigation go on with its watch.
    if (watched?.action.cid === action.cid) {
      watched.action = action;
      return;
    }
    finish();
    watch({ action, changes: script.watchPage(host), ifNone: "nothing changed" });
  });
  // A page that is left has not stayed as it was.
  listen("beforeunload", () => {
    if (watched) watched.ifNone = "";
    finish();
    sendBeforeLeaving();
  });
  // Nobody saw how a page was before it was loaded, but its alerts are the answer to the form that led to it.
  const opening = lastAction();
  if (opening?.verb === "navigate") watch({ action: opening, changes: () => script.describeAlerts(host), ifNone: "" });
}

function watch(current: NonNullable<typeof watched>): void {
  watched = current;
  const check = () => {
    if (watched !== current) return;
    const { action } = current;
    if (isRecent(action) && (Date.now() < action.followedUntil || isWaitingForReply(action.cid)))
      later(check, CHECK_MS);
    else finish();
  };
  later(check, CHECK_MS);
}

function finish(): void {
  const ended = watched;
  watched = undefined;
  const text = ended && (ended.changes() || ended.ifNone);
  if (!ended || !text) return;
  const early = isWaitingForReply(ended.action.cid) ? ", while a request was still open" : "";
  record(ended.action, { kind: "ui.change", name: "page", data: { text: text + early } });
}

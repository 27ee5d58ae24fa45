// Stores the page's recording when something fails.

import { currentAction, lastAction, onAction } from "./causes";
import { later, listen } from "./guard";
import { newSpanId } from "./ids";
import { LIMITS, maskAddress } from "./masking";
import type { Recorder } from "./page/host";
import { background, isWorthRetrying, onRecord, type PageEvent, post, record } from "./transport";

/** The recording goes on for so long, to show how the page reacted. */
const AFTER_FAILURE_MS = 1000;
const LONGEST_WAIT_FOR_RECORDER_MS = 30_000;
const RETRY_DELAYS_MS = [2000, 10_000];
/** A page that keeps failing stores so many recordings in so long. A person's own reports are not counted. */
const MAX_RECORDINGS = 10;
const LIMIT_MS = 300_000;
/** A failure that no action caused, as in polling, is recorded once in this time. */
const REPEAT_MS = 60_000;
const MAX_BUNDLES = 5;
const MAX_LIMITS_NOTED = 5;

let recorder: Recorder | undefined;
let whyNoRecorder: string | undefined;
/** The failures whose recording is still to be taken, one for each bundle. */
let waiting: PageEvent[] = [];
let stored: { cids: string[]; time: number }[] = [];
let lastUncaused = 0;
const limitsNoted = new Set<string>();

export function storeOnFailure(): void {
  onRecord(consider);
  listen("beforeunload", offerForForm);
  listen("beforeunload", store);
  listen("pagehide", store);
}

export function keepRecording(started: Recorder): void {
  recorder = started;
  onAction(() => later(() => started.resume(), AFTER_FAILURE_MS));
}

/** Says once what cannot be recorded, also if nothing fails, so that `crumbs doctor` can tell. */
export function noteLimit(reason: string, whole: boolean): void {
  if (whole) whyNoRecorder = reason;
  if (limitsNoted.has(reason) || limitsNoted.size >= MAX_LIMITS_NOTED) return;
  limitsNoted.add(reason);
  record(lastAction() ?? background, fields(whole ? { not_recorded: reason } : { lacks: reason }));
}

function consider(event: PageEvent): void {
  if (event.status !== "error" || waiting.some(({ cid }) => cid === event.cid)) return;
  const now = Date.now();
  stored = stored.filter(({ time }) => now - time < LIMIT_MS);
  // Of all actions, only a flag and a report have failed.
  if (event.kind !== "ui.action") {
    const isRepeat = event.parent
      ? stored.filter(({ cids }) => cids.includes(event.cid)).length > 1
      : now - lastUncaused < REPEAT_MS;
    if (isRepeat || stored.length >= MAX_RECORDINGS || waiting.length >= MAX_BUNDLES) return;
    if (!event.parent) lastUncaused = now;
  }
  if (waiting.push({ ...event, ts: now / 1000 }) === 1) storeLater(now);
}

function storeLater(since: number): void {
  later(() => {
    if (recorder || whyNoRecorder || Date.now() - since > LONGEST_WAIT_FOR_RECORDER_MS) store();
    else storeLater(since);
  }, AFTER_FAILURE_MS);
}

/** The reply to a form post replaces the page, so only the server can learn that it failed, and keep the recording. */
function offerForForm(): void {
  const action = currentAction();
  if (action?.verb !== "submit" || waiting.some(({ cid }) => cid === action.cid)) return;
  const now = Date.now();
  const taken = recorder?.take(now);
  if (!taken || "reason" in taken) return;
  const data = { from_ms: taken.fromMs, until_ms: taken.untilMs, lacks: taken.lacks };
  const event = { cid: action.cid, parent: action.id, id: newSpanId(), ts: now / 1000, ...fields(data) };
  void post([event], { recording: taken.json, ifFailed: true });
}

/** A request that has begun before the page is left usually still ends. */
function store(): void {
  const failures = waiting;
  const ts = failures[0]?.ts;
  if (ts === undefined) return;
  waiting = [];
  stored.push({ cids: failures.map(({ cid }) => cid), time: Date.now() });
  const giveUp = (reason: string) => {
    for (const { cid, parent } of failures) record({ cid, id: parent }, fields({ not_recorded: reason }));
  };
  const taken = recorder?.take(Math.round(ts * 1000)) ?? { reason: whyNoRecorder ?? "the page had not yet loaded" };
  if ("reason" in taken) {
    giveUp(taken.reason);
    return;
  }
  const events = failures.map(({ cid, parent, ts: own }) => {
    // In the bundle of a later failure, the event must not come before the action.
    const shift = Math.round((own - ts) * 1000);
    const data = { from_ms: taken.fromMs - shift, until_ms: taken.untilMs - shift, lacks: taken.lacks };
    return { cid, parent, id: newSpanId(), ts: own, ...fields(data) };
  });
  const send = async ([delay, ...delays]: number[]) => {
    const status = await post(events, { recording: taken.json });
    if (isWorthRetrying(status) && delay) later(() => send(delays), delay);
    else if (status !== 200) giveUp("the server did not take the recording");
  };
  void send(RETRY_DELAYS_MS);
}

function fields(data: object): Pick<PageEvent, "kind" | "name" | "data"> {
  const url = maskAddress(location.href, LIMITS.text);
  return { kind: "ui.recording", name: "page recording", data: { url, ...data } };
}

// Queues events and posts them. An event stays queued until it is acknowledged; the server stores a repeat once.

import { attempt, later, nativeFetch } from "./guard";
import { newSpanId, newTraceId } from "./ids";
import { settings } from "./settings";
import { load, save } from "./storage";

const MAX_QUEUED = 200;
const MAX_PER_BUNDLE = 500;
const MAX_PER_POST = 25;
const BATCH_DELAY_MS = 100;
const FIRST_RETRY_MS = 2000;
const LONGEST_RETRY_MS = 120_000;
/** The browser has one quota for the requests that outlive a page, and the page's own beacons need it too. */
const MAX_CHARACTERS_ON_LEAVING = 16_000;
/** A recording of up to this size is sent in a request that outlives the page. */
const MAX_LASTING_RECORDING = 30_000;

/** An event as events.py accepts it. */
export interface PageEvent {
  cid: string;
  id: string;
  parent?: string;
  links?: { cid: string; id: string }[];
  ts: number;
  kind: "ui.action" | "ui.change" | "ui.recording" | "http.client" | "exception" | "log" | "gap";
  name: string;
  data: object;
  phase?: "start";
  status?: "ok" | "error" | "unknown";
  duration_ms?: number;
}

/** Where an event goes: its bundle, and the event that caused it if there is one. */
export interface Parent {
  cid: string;
  id?: string;
  eventsRecorded?: number;
}

/** The bundle for what no action caused. */
export const background: Parent = { cid: newTraceId() };

const session = load("sessionStorage", "session") || newTraceId();
save("sessionStorage", "session", session);

let queue: PageEvent[] = [];
const lostByBundle = new Map<string, number>();
let sendScheduled = false;
let retryDelay = 0;
const listeners: ((event: PageEvent) => void)[] = [];

export function onRecord(listener: (event: PageEvent) => void): void {
  listeners.push(listener);
}

export function now(): number {
  return Date.now() / 1000;
}

export function record(
  parent: Parent,
  fields: Pick<PageEvent, "kind" | "name" | "data"> & Partial<PageEvent>,
): PageEvent {
  const event = { cid: parent.cid, id: newSpanId(), parent: parent.id, ts: now(), ...fields };
  parent.eventsRecorded = (parent.eventsRecorded ?? 0) + 1;
  if (parent.eventsRecorded > MAX_PER_BUNDLE) countLost(event.cid);
  else queue.push(event);
  if (queue.length > MAX_QUEUED) dropFromMiddle();
  if (!sendScheduled) scheduleSend(BATCH_DELAY_MS);
  for (const listener of listeners) attempt(() => listener(event));
  return event;
}

export function sendBeforeLeaving(): void {
  let characters = 0;
  const events = queue.filter((event) => {
    characters += JSON.stringify(event).length;
    return characters < MAX_CHARACTERS_ON_LEAVING;
  });
  if (events.length > 0) void post(events, { leaving: true });
}

/** The start and the end of a flood say more than its middle. */
function dropFromMiddle(): void {
  const [dropped] = queue.splice(MAX_QUEUED / 2, 1);
  // Each bundle that has lost events costs a gap event, so their number is bounded too.
  countLost(dropped && lostByBundle.size < MAX_PER_POST ? dropped.cid : background.cid);
}

function countLost(cid: string): void {
  lostByBundle.set(cid, (lostByBundle.get(cid) ?? 0) + 1);
}

function scheduleSend(delayMs: number): void {
  sendScheduled = true;
  later(send, delayMs);
}

async function send(): Promise<void> {
  const events = queue.slice(0, MAX_PER_POST);
  const status = events.length > 0 ? await post(events, {}) : 200;
  if (!isWorthRetrying(status)) {
    queue = queue.filter((event) => !events.includes(event));
    for (const [cid, lost] of lostByBundle) {
      queue.unshift({ cid, id: newSpanId(), ts: now(), kind: "gap", name: "", data: { lost } });
    }
    lostByBundle.clear();
  }
  retryDelay = status === 200 ? 0 : Math.min(Math.max(FIRST_RETRY_MS, 2 * retryDelay), LONGEST_RETRY_MS);
  sendScheduled = false;
  if (queue.length > 0) scheduleSend(Math.max(retryDelay, BATCH_DELAY_MS));
}

export function isWorthRetrying(status: number): boolean {
  return status === 429 || status >= 500;
}

/** Returns the status of the reply, or 503 if there was none. `recording` is JSON. */
export async function post(
  events: PageEvent[],
  { leaving, recording, ifFailed }: { leaving?: boolean; recording?: string; ifFailed?: boolean },
): Promise<number> {
  const { scriptUrl, service, environment, token } = settings;
  const report = JSON.stringify({ service, environment, session, sent: now(), events });
  const path = `v1/browser${recording ? "/recording" : ""}${ifFailed ? "/if-failed" : ""}`;
  try {
    const reply = await nativeFetch(new URL(path, scriptUrl), {
      method: "POST",
      keepalive: recording ? recording.length < MAX_LASTING_RECORDING : leaving,
      credentials: "omit",
      referrerPolicy: "strict-origin",
      headers: token ? { authorization: `Bearer ${token}` } : {},
      body: recording ? `${report}\n${recording}` : report,
    });
    return reply.status;
  } catch {
    return 503;
  }
}

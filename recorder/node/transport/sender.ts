// The bounded queue of events, and when they are sent.
//
// No signal handler is installed, since one would keep Ctrl-C from ending a busy process. Instead, events are sent as
// soon as their request ends, and the helper stores what has reached it however this process dies.

import { attempt, guarded } from "../core/guard";
import { clearTimeout, monotonic, setTimeout, sleep } from "../core/real";
import { addBatch, backlog, deliver, hasUnwritten } from "./delivery";
import { countLoss, lossCount } from "./losses";

/** A span keeps its place in the queue while it is open, so that it is stored before the events inside it. */
export interface PendingSpan {
  readonly cid: string;
  readonly began: number;
  encoded: string | undefined;
  isQueued: boolean;
  encodeStart(): string;
}

const MAX_EVENTS = 200_000;
const MAX_BYTES = 64 * 2 ** 20;
const BATCH_BYTES = 2 ** 20;
const INTERVAL_MS = 20;
const OPEN_MS = 100;
/** How many batches in a row may be sent ahead of the interval. Beyond that, a busy server saves the system calls. */
const MAX_EARLY = 500;
const EARLY_EVERY_MS = 20;
const ACK_POLL_MS = 250;
const FLUSH_POLL_MS = 5;
const FLUSH_MS = 10_000;

/** Each is called before a flush, to finish the events that it holds back. */
export const beforeFlush: (() => void)[] = [];

const queue: { cid: string; entry: string | PendingSpan }[] = [];
let queuedBytes = 0;
let timer: NodeJS.Timeout | undefined;
let dueAt = Infinity;
let earlyCreditFrom = -Infinity;
let lossesAtFlush = 0;

/** Takes an encoded event, or a span when it begins and again when it has ended. */
export function enqueue(cid: string, entry: string | PendingSpan): void {
  const isSpan = typeof entry !== "string";
  const size = (isSpan ? entry.encoded : entry)?.length ?? 0;
  if (!isSpan || !entry.isQueued) {
    if (queue.length + backlog.events >= MAX_EVENTS || queuedBytes + backlog.bytes + size > MAX_BYTES) {
      if (size) countLoss({ cid, reason: "the queue was full", lost: 1 });
    } else {
      queue.push({ cid, entry });
      queuedBytes += size;
      if (isSpan) entry.isQueued = true;
    }
  } else {
    queuedBytes += size;
  }
  if (monotonic() > dueAt + OPEN_MS)
    tick(); // synchronous code keeps the timer from firing
  else schedule(INTERVAL_MS);
}

/** Sends what is queued now, unless that has been asked for very often. */
export function sendSoon(): void {
  const time = monotonic();
  earlyCreditFrom = Math.max(earlyCreditFrom, time - MAX_EARLY * EARLY_EVERY_MS);
  if (earlyCreditFrom + EARLY_EVERY_MS > time) return;
  earlyCreditFrom += EARLY_EVERY_MS;
  takeBatches(time - OPEN_MS);
  if (hasUnwritten()) deliver();
}

/** Starts the helper now, so that it is ready when the first request fails. */
export function startHelper(): void {
  if (backlog.made) return;
  addBatch([], [], false);
  send(0);
}

/** Waits until the events so far are stored. Resolves to false after the timeout, or if events were lost. */
export function flush(timeoutMs = FLUSH_MS): Promise<boolean> {
  const outcome = beginFlush(timeoutMs, Math.min(timeoutMs, Number.MAX_SAFE_INTEGER) / 1000);
  return new Promise((resolve) => {
    const poll = () => {
      const result = attempt(outcome);
      if (result === "waiting") setTimeout(poll, FLUSH_POLL_MS);
      else resolve(result ?? false);
    };
    poll();
  });
}

/** As `flush`, for a process that is about to end. It blocks the thread. */
export function flushSync(timeoutMs = FLUSH_MS): boolean {
  const outcome = beginFlush(timeoutMs);
  for (;;) {
    const result = outcome();
    if (result !== "waiting") return result;
    sleep(FLUSH_POLL_MS);
  }
}

/** Blocks until the events so far have reached the helper's socket, which is usually at once. */
export function handOver(timeoutMs = FLUSH_MS): void {
  const deadline = monotonic() + timeoutMs;
  for (send(Infinity); hasUnwritten() && monotonic() < deadline; deliver()) sleep(FLUSH_POLL_MS);
}

function beginFlush(timeoutMs: number, waitSeconds?: number): () => boolean | "waiting" {
  const deadline = monotonic() + timeoutMs;
  for (const release of beforeFlush) attempt(release);
  takeBatches(Infinity);
  if (backlog.confirmed < backlog.made || lossCount() > lossesAtFlush) addBatch([], [], true, waitSeconds);
  const last = backlog.made;
  return () => {
    deliver();
    if (backlog.settled < last) return monotonic() < deadline && "waiting";
    const isComplete = lossCount() === lossesAtFlush;
    lossesAtFlush = lossCount();
    return isComplete && backlog.confirmed >= last;
  };
}

const tick = guarded(() => {
  clearTimeout(timer);
  dueAt = Infinity;
  send(monotonic() - OPEN_MS);
});

function schedule(delayMs: number): void {
  const time = monotonic() + delayMs;
  if (dueAt <= time) return;
  clearTimeout(timer);
  dueAt = time;
  timer = setTimeout(tick, delayMs).unref();
}

function send(begunBefore: number): void {
  takeBatches(begunBefore);
  deliver();
  if (queue.length || hasUnwritten()) schedule(INTERVAL_MS);
  else if (backlog.settled < backlog.made) schedule(ACK_POLL_MS);
}

/** Takes the queue, but for each bundle only up to its first open span that began after a given time. */
function takeBatches(begunBefore: number): void {
  const waiting = new Set<string>();
  let [events, cids, bytes]: [string[], string[], number] = [[], [], 0];
  for (const item of queue.splice(0)) {
    const { cid, entry } = item;
    const isSpan = typeof entry !== "string";
    if (waiting.has(cid) || (isSpan && !entry.encoded && entry.began >= begunBefore)) {
      waiting.add(cid);
      queue.push(item);
      continue;
    }
    let encoded = isSpan ? entry.encoded : entry;
    queuedBytes -= encoded?.length ?? 0;
    if (isSpan) {
      encoded ??= attempt(() => entry.encodeStart());
      entry.encoded = undefined;
      entry.isQueued = false;
    }
    if (!encoded) continue;
    events.push(encoded);
    cids.push(cid);
    if ((bytes += encoded.length) < BATCH_BYTES) continue;
    addBatch(events, cids, false);
    [events, cids, bytes] = [[], [], 0];
  }
  if (events.length) addBatch(events, cids, false);
}

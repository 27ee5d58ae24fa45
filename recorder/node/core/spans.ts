// Records events and spans. A span is work with a start and an end, and is the parent of what happens inside it.
// Callers pass `data` that is already plain (see `snapshot`), and call from inside the guard.

import { AsyncLocalStorage } from "node:async_hooks";

import { enqueue, type PendingSpan, sendSoon } from "../transport/sender";
import { delaysSince, LONG_MS, type Reading, recentReading } from "./delays";
import type { Data, Fields, RecordedEvent, Status } from "./event";
import { attempt } from "./guard";
import { newEventId, processBundle } from "./ids";
import { monotonic, now, stringify } from "./real";
import { settings } from "./settings";

const active = new AsyncLocalStorage<Span | undefined>();

/** Other ways to find the current span, such as the test that is running. The first that gives one counts. */
export const fallbacks: (() => Span | undefined)[] = [];
/** Each is called with every new request, test or other root span. */
export const onRoot: ((span: Span) => void)[] = [];

/** Work that outlives its request by this long belongs to no request. */
const STALE_MS = 30_000;

/** The span in which the calling code runs. */
export function current(): Span | undefined {
  const span = active.getStore();
  if (span && !span.root.finished) return span;
  for (const fallback of fallbacks) {
    const found = fallback();
    if (found) return found;
  }
  // A timer or a connection that a request has set up keeps that request's context for ever.
  return span && monotonic() - span.root.endedAt < STALE_MS ? span : undefined;
}

/** Calls a function with a span, or none, as the current one. */
export const runWithin = active.run.bind(active) as <Result>(span: Span | undefined, work: () => Result) => Result;

/** Makes a span the current one for the rest of this synchronous run, and for what that starts. */
export function enter(span: Span | undefined): void {
  active.enterWith(span);
}

/** A function that runs in the span that is current now, whoever calls it. */
export function bind<Args extends unknown[], Result>(callback: (...args: Args) => Result, span = current()) {
  return function (this: unknown, ...args: Args): Result {
    return active.run(span, () => callback.apply(this, args));
  };
}

export interface Placement extends Fields {
  /** The enclosing span. The default is the current one, and null stands for none. */
  within?: Span | null;
  /** The bundle. A span that names one is the root of its work there. */
  cid?: string;
}

/** Queues an event, and returns its id. */
export function emit(kind: string, name: string, data: Data, { within, ...fields }: Placement = {}): string {
  const event = Object.assign(newEvent(kind, name, data, enclosing(within), monotonic()), fields);
  enqueue(event.cid, stringify(event));
  if (event.status === "error") sendSoon();
  return event.id;
}

function enclosing(within: Span | null | undefined): Span | undefined {
  return within === null ? undefined : (within ?? current());
}

function newEvent(kind: string, name: string, data: Data, outer: Span | undefined, at: number, cid?: string) {
  const event: RecordedEvent = {
    cid: cid ?? outer?.cid ?? processBundle(),
    id: newEventId(),
    ts: now(at),
    kind,
    name,
    parent: outer?.id,
    session: outer?.event.session,
    service: settings.service,
    data,
  };
  return event;
}

/** Work that has begun. Change `data` and `event` until `finish`. If it stays open for long, a `start` is stored. */
export class Span implements PendingSpan {
  readonly event: RecordedEvent;
  readonly cid: string;
  readonly id: string;
  /** The request, run or test that this span is part of. */
  readonly root: Span;
  readonly began = monotonic();
  endedAt = 0;
  finished = false;
  /** The finished event, from `finish` until it is sent. */
  encoded: string | undefined;
  isQueued = false;
  /** Set if this span stands for the HTTP requests that are sent within it, which then are no events of their own. */
  coversRequests = false;
  private readonly reading: Reading | undefined;
  private held: Set<() => void> | undefined;

  constructor(
    kind: string,
    name: string,
    readonly data: Data,
    placement?: Placement,
  ) {
    const outer = placement?.cid ? undefined : enclosing(placement?.within);
    this.event = newEvent(kind, name, data, outer, this.began, placement?.cid);
    if (placement) Object.assign(this.event, placement, { within: undefined, cid: this.event.cid });
    this.cid = this.event.cid;
    this.id = this.event.id;
    this.root = outer?.root ?? this;
    if (placement?.cid) this.reading = attempt(() => recentReading(this.began));
    enqueue(this.cid, this);
    if (placement?.cid) for (const listener of onRoot) listener(this);
  }

  /** Has `release` called just before this span ends, unless the function that this returns is called first. */
  hold(release: () => void): () => void {
    const held = (this.held ??= new Set());
    if (!this.finished) held.add(release);
    return () => held.delete(release);
  }

  /** Fixes the duration, for work that is over although its event is still to be filled in. */
  stopClock(): void {
    this.event.duration_ms ??= monotonic() - this.began;
  }

  /** Queues the finished event. Only the first call counts. */
  finish(status: Status = "ok"): void {
    if (this.finished) return;
    this.finished = true;
    this.endedAt = monotonic();
    this.event.duration_ms ??= this.endedAt - this.began;
    this.event.status = status;
    const { reading } = this;
    if (reading && this.event.duration_ms >= LONG_MS) {
      attempt(() => Object.assign(this.data, delaysSince(reading, this.endedAt)));
    }
    this.held?.forEach((release) => attempt(release));
    this.held = undefined;
    this.encoded = stringify(this.event);
    this.event.base64 = undefined; // a timer that was set in this span keeps it in memory
    enqueue(this.cid, this);
    if (this.root === this) sendSoon();
  }

  /** Before Node 24, a promise or a timer that is printed shows its span. */
  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return "[Span]";
  }

  encodeStart(): string {
    return stringify({ ...this.event, phase: "start" });
  }
}

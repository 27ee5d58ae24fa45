// One request to a model, as an `llm.call` that carries the raw request and response to the helper.

import type { Data, Status } from "../core/event";
import { guarded } from "../core/guard";
import { clearTimeout, monotonic, setTimeout } from "../core/real";
import { settings } from "../core/settings";
import { Span } from "../core/spans";
import { type Json, mapping, textOf } from "./json";
import { Fingerprint, type LastCall } from "./matching";
import { Reply } from "./reply";
import { enclosing, endOpenTurns, joinTurn, MAX_REMEMBERED, remember, type Turn } from "./turns";

/** The clients wait at most eight seconds before they retry. */
const RETRY_WAIT_MS = 10_000;

const openCalls = new Set<ModelCall>();
/** The failed attempts that a client may be about to retry, by a hash of the request. */
const failedAttempts = new Map<number, ModelCall>();
/** By the id of a response that the vendor works on in the background, its call, or null once that has ended. */
const background = new Map<string, ModelCall | null>();

export class ModelCall {
  readonly span: Span;
  /** What has come so far. */
  reply = new Reply();
  /** Each is called once the call is queued. */
  readonly afterEnd: (() => void)[] = [];
  private readonly turn: Turn | undefined;
  private readonly lastCall: LastCall | undefined;
  private readonly within: Span;
  private readonly forcesTool: boolean;
  private readonly unhold: (() => void) | undefined;
  private retryTimer: NodeJS.Timeout | undefined;

  /** `request` is null if only the reply was seen. `key` is equal for the attempts at one request. */
  constructor(
    request: Json | null,
    provider: string,
    private readonly key = 0,
  ) {
    const outer = enclosing();
    if (!outer) [this.turn, this.lastCall] = joinTurn(new Fingerprint(request ?? {}));
    this.within = outer ?? (this.turn as Turn);
    // Forcing a given tool is a way to get structured output, so no tool will run.
    this.forcesTool = ["function", "tool"].includes(textOf(mapping(request?.tool_choice).type));
    const data: Data = {
      provider,
      ...this.takeRetry(),
      ...(this.within.root.data.agent ? {} : { agent: settings.service }),
    };
    this.span = new Span("llm.call", "model", data, { within: this.within, raw: { request } });
    this.span.coversRequests = true;
    openCalls.add(this);
    if (openCalls.size > MAX_REMEMBERED) openCalls.values().next().value?.abandon();
    // A stream may outlive the request that began it, but a background response is not waited for.
    if (request?.background) this.unhold = outer?.root.hold(() => this.abandon());
  }

  /** The response has ended. If it says that the work goes on, the call stays open until a later one is fetched. */
  receive(): void {
    const { id, status, background: isBackground } = this.reply.topLevel();
    const goesOn = status === "queued" || (status === "in_progress" && Boolean(isBackground));
    if (goesOn || isBackground) remember(background, textOf(id), goesOn ? this : null);
    if (!goesOn) this.end();
  }

  abandon(): void {
    this.reply.abandoned = true;
    this.end();
  }

  private end(): void {
    if (!openCalls.delete(this)) return;
    const { reply, span, turn } = this;
    const status = reply.status();
    this.unhold?.();
    if (reply.abandoned && reply.statusCode) span.event.duration_ms = reply.lastByteAt - span.began;
    span.event.raw = { ...span.event.raw, response: reply.raw() };
    span.finish(status);
    span.event.raw = undefined; // a call that is remembered must not keep the conversation in memory
    for (const listener of this.afterEnd.splice(0)) listener();
    this.lastCall?.noteReply(reply, status === "ok");
    if (status === "error" && reply.mayBeRetried()) {
      failedAttempts.get(this.key)?.giveUp();
      failedAttempts.set(this.key, this);
      this.retryTimer = setTimeout(
        guarded(() => this.giveUp()),
        RETRY_WAIT_MS,
      ).unref();
    } else if (turn && status === "ok" && !this.forcesTool && reply.asksForTool()) {
      turn.waitingSince = monotonic();
    } else {
      this.endTurn(status);
    }
  }

  /** No retry has come. */
  giveUp(): void {
    clearTimeout(this.retryTimer);
    failedAttempts.delete(this.key);
    this.endTurn("error");
  }

  private endTurn(status: Status): void {
    const { turn } = this;
    if (!turn) return;
    turn.event.duration_ms = this.span.endedAt - turn.began;
    if (status === "error") turn.event.raw = { response: this.reply.raw() };
    turn.end(status);
  }

  private takeRetry(): Data {
    const failed = failedAttempts.get(this.key);
    if (failed?.within !== this.within) return {};
    clearTimeout(failed.retryTimer);
    failedAttempts.delete(this.key);
    return { retry_of: failed.span.id, retries: Number(failed.span.data.retries ?? 0) + 1 };
  }
}

/** Records a fetched response that has finished. If its call is not open here, its request is not known. */
export function recordFetched(id: string, reply: Reply): void {
  const fields = reply.topLevel();
  const known = background.get(id);
  if (known === null || !fields.status || fields.status === "queued" || fields.status === "in_progress") return;
  if (!known && !fields.background) return;
  const call = known && !known.span.finished ? known : new ModelCall(null, "openai");
  call.reply = reply;
  call.receive();
  remember(background, id, null);
}

/** The calls that are still open in a span, or outside any. */
export function openCallsIn(span: Span | undefined): ModelCall[] {
  return [...openCalls].filter((call) => !span || call.span.root === span.root);
}

/** The process ends. */
export function endAll(): void {
  for (const call of openCalls) call.abandon();
  for (const call of failedAttempts.values()) call.giveUp();
  endOpenTurns();
}

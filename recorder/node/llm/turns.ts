// A conversation outside any bundle, request or test gets a bundle of its own, with a span for each turn.
// A turn lasts from a question to the model's answer, with all the tool calls between them.

import type { Status } from "../core/event";
import { newBundleId, processBundle } from "../core/ids";
import { monotonic } from "../core/real";
import { settings } from "../core/settings";
import { current, Span } from "../core/spans";
import { type Fingerprint, LastCall, Likeness } from "./matching";

/** A bundle that was made for a conversation. */
interface Conversation {
  cid: string;
  /** The id of its first turn, which is the parent of the others. */
  root?: string;
}

export const MAX_REMEMBERED = 256;
export const RETRY_MS = 600_000;

const lastCalls = new Map<LastCall, Conversation>();
/** The oldest first. */
const openTurns = new Map<Conversation, Turn>();
/** By the question. */
const failures = new Map<number | undefined, { conversation: Conversation; firstAttempt: unknown; at: number }>();

export class Turn extends Span {
  /** Since when the application has been running the tools that the model asked for. */
  waitingSince: number | undefined;

  constructor(
    private readonly conversation: Conversation,
    readonly request: Pick<Fingerprint, "instructions" | "question">,
    cause: Span | undefined,
    retryOf: unknown,
  ) {
    const { service } = settings;
    const links = cause && [{ cid: cause.cid, id: cause.id }];
    super(
      "span",
      service,
      { agent: service, retry_of: retryOf },
      { cid: conversation.cid, parent: conversation.root, links },
    );
    conversation.root ??= this.id;
  }

  end(status: Status): void {
    const { conversation, request } = this;
    if (openTurns.get(conversation) === this) openTurns.delete(conversation);
    if (status === "error" && request.question !== undefined) {
      remember(failures, request.question, {
        conversation,
        firstAttempt: this.data.retry_of ?? this.id,
        at: monotonic(),
      });
    }
    this.finish(status);
  }
}

/** The current span, if it lies in a bundle, request or test. */
export function enclosing(): Span | undefined {
  const span = current();
  return span && !(span.root instanceof Turn) && span.cid !== processBundle() ? span : undefined;
}

/** Code outside any span is taken for a tool's, if exactly one turn waits for its tools. */
export function waitingTurn(): Turn | undefined {
  if (openTurns.size === 0) return undefined;
  const waiting = [...openTurns.values()].filter((turn) => monotonic() - (turn.waitingSince ?? -Infinity) < RETRY_MS);
  return waiting.length === 1 ? waiting[0] : undefined;
}

/** The open turn in which a model asked for a tool call. */
export function turnWaitingFor(callId: string): Turn | undefined {
  const [, conversation] = [...lastCalls].findLast(([last]) => last.replyIds.has(callId)) ?? [];
  return conversation && openTurns.get(conversation);
}

/** Returns the turn for a call, and begins it if need be. */
export function joinTurn(request: Fingerprint): [Turn, LastCall] {
  const previous = findPrevious(request);
  const failure = failures.get(request.question);
  failures.delete(request.question);
  const retried = failure && monotonic() - failure.at < RETRY_MS ? failure : undefined;
  const conversation = (previous && lastCalls.get(previous)) ?? retried?.conversation ?? { cid: newBundleId() };
  const turn =
    openTurns.get(conversation) ??
    beginTurn(conversation, request, retried?.conversation === conversation ? retried.firstAttempt : undefined);
  turn.waitingSince = undefined;
  if (previous) lastCalls.delete(previous);
  const last = new LastCall(request, previous);
  remember(lastCalls, last, conversation);
  return [turn, last];
}

export function endOpenTurns(): void {
  for (const turn of openTurns.values()) turn.end("unknown");
}

export function remember<Key, Value>(known: Map<Key, Value>, key: Key, value: Value): void {
  known.delete(key);
  known.set(key, value);
  if (known.size > MAX_REMEMBERED) known.delete(known.keys().next().value as Key);
}

/** Of two calls that match equally, the newer counts. */
function findPrevious(request: Fingerprint): LastCall | undefined {
  let best: LastCall | undefined;
  let bestLikeness = Likeness.Branch;
  for (const last of lastCalls.keys()) {
    const likeness = last.match(request);
    if (likeness >= bestLikeness) [best, bestLikeness] = [last, likeness];
  }
  return best;
}

function beginTurn(conversation: Conversation, { instructions, question }: Fingerprint, retryOf: unknown): Turn {
  // The same agent starts afresh, or a tool calls another agent.
  const outer = waitingTurn();
  const cause = outer?.request.instructions === instructions ? undefined : outer;
  const turn = new Turn(conversation, { instructions, question }, cause, retryOf);
  openTurns.set(conversation, turn);
  if (openTurns.size > MAX_REMEMBERED) openTurns.values().next().value?.end("unknown");
  return turn;
}

// Tells which earlier conversation a request carries on, so that a call outside any request finds its bundle.

import { type Json, mapping, textOf } from "./json";
import type { Reply } from "./reply";

const TEXT_KEYS = ["content", "text", "output", "tool_calls"];
const ID_KEYS = ["id", "call_id", "tool_use_id", "tool_call_id"];
const OPENING_CHARACTERS = 80;
const MAX_HANDLES = 1000;

/** How much of an earlier call a request repeats. */
export enum Likeness {
  None,
  Branch,
  Context,
  Answer,
  All,
}

/** A request's messages as hashes, which stay the same however a library spells a message that it sends again. */
export class Fingerprint {
  /** A hash of each message other than the instructions. */
  readonly keys: number[] = [];
  readonly texts: string[] = [];
  /** The vendor's ids in the messages, such as those of tool calls. */
  readonly ids = new Set<string>();
  readonly vendorConversation: string;
  /** The earlier response or conversation whose messages the vendor puts before these. */
  readonly continues: string;
  readonly instructions: number;
  /** Equal for the same last question of a person, with the same conversation before it. */
  readonly question: number | undefined;

  constructor(request: Json) {
    this.vendorConversation = textOf(mapping(request.conversation).id ?? request.conversation);
    this.continues = textOf(request.previous_response_id) || this.vendorConversation;
    let [instructions, asked] = [textIn(request.system ?? request.instructions, []), 0];
    for (const message of [request.messages ?? request.input ?? []].flat()) {
      const ids: string[] = [];
      const [role, text] = [typeof message === "string" ? "user" : mapping(message).role, textIn(message, ids)];
      for (const id of ids) this.ids.add(id);
      if (role === "system" || role === "developer") {
        instructions ||= text;
        continue;
      }
      this.keys.push(hash(`${textOf(role)}:${text}`));
      this.texts.push(text);
      if (role === "user" && ids.length === 0) asked = this.keys.length; // Anthropic's tool results are the user's
    }
    this.instructions = hash(instructions);
    this.question = asked ? hash([this.continues, ...this.keys.slice(0, asked)].join()) : undefined;
  }
}

/** What is remembered of a conversation: hashes of its last request, and a little of the reply. */
export class LastCall {
  replyIds = new Set<string>();
  private readonly keys: number[];
  private readonly instructions: number;
  private readonly vendorConversation: string;
  /** How many messages the conversation's first request had. */
  private readonly opening: number;
  /** The ids by which a request can ask the vendor to continue. */
  private handles: string[];
  private answer = "";
  private hasFailed = false;

  constructor(request: Fingerprint, previous: LastCall | undefined) {
    ({ keys: this.keys, instructions: this.instructions, vendorConversation: this.vendorConversation } = request);
    this.opening = Math.min(request.keys.length, previous?.opening ?? Infinity);
    this.handles = previous?.handles ?? [];
  }

  noteReply(reply: Reply, isOk: boolean): void {
    this.replyIds = reply.ids();
    this.answer = squeezed(reply.opening());
    this.hasFailed = !isOk || reply.fallsShort();
    this.handles = [...this.handles, ...this.replyIds, isOk ? this.vendorConversation : ""].slice(-MAX_HANDLES);
  }

  match(request: Fingerprint): Likeness {
    if (request.continues) return this.handles.includes(request.continues) ? Likeness.All : Likeness.None;
    const [mine, theirs] = [this.keys, request.keys];
    if (mine.length === 0) return Likeness.None;
    const differsAt = mine.findIndex((key, place) => key !== theirs[place]);
    const shared = this.instructions !== request.instructions ? 0 : differsAt < 0 ? mine.length : differsAt;
    const repeatsContext = shared === mine.length;
    if (this.isAnsweredIn(request)) return repeatsContext ? Likeness.All : Likeness.Answer;
    if (repeatsContext && (theirs.length > mine.length || this.hasFailed)) return Likeness.Context;
    return shared > this.opening ? Likeness.Branch : Likeness.None;
  }

  /** Whether a request holds the reply. Its start may differ: old turns are dropped, and instructions change. */
  private isAnsweredIn({ ids, keys, texts }: Fingerprint): boolean {
    if ([...this.replyIds].some((id) => ids.has(id))) return true;
    return texts.some((whole, place) => {
      if (!this.answer || place === 0 || place > this.keys.length || keys[place - 1] !== this.keys.at(-1)) return false;
      const text = squeezed(whole);
      const isSame = text !== "" && (text.startsWith(this.answer) || this.answer.startsWith(text));
      return isSame && this.keys.slice(-place).every((key, at) => key === keys[at]);
    });
  }
}

/** The text in a message or a part of one. The ids in it are added to `ids`. */
function textIn(value: unknown, ids: string[]): string {
  if (typeof value === "string") return value.trim();
  if (Array.isArray(value)) return value.map((part) => textIn(part, ids)).join("");
  const fields = mapping(value);
  ids.push(...ID_KEYS.map((key) => textOf(fields[key])).filter(Boolean));
  return TEXT_KEYS.map((key) => (fields[key] ? textIn(fields[key], ids) : "")).join("");
}

/** The start of a text without whitespace, which depends on how the text was split into parts. */
function squeezed(text: string): string {
  return text.slice(0, OPENING_CHARACTERS).replace(/\s/g, "");
}

/** Two 32-bit FNV sums with different primes, as one number. */
export function hash(text: string): number {
  let [one, other] = [0x811c9dc5, text.length];
  for (let at = 0; at < text.length; at++) {
    one = Math.imul(one ^ text.charCodeAt(at), 0x01000193);
    other = Math.imul(other ^ text.charCodeAt(at), 0x5bd1e995);
  }
  return (one >>> 0) * 2 ** 21 + (other >>> 11);
}

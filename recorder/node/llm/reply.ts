// Copies a model's response, and searches its text for the few facts that are needed at once.

import type { Data, Status } from "../core/event";
import { monotonic } from "../core/real";
import { errorText } from "../errors/exceptions";
import { type Json, jsonObject, mapping, textOf } from "./json";

const MAX_CHARACTERS = 32 * 2 ** 20;
const OPENING_PIECES = 30;

// A quotation mark inside a JSON string is escaped, so the text that a model writes cannot match these.
const LAST_EVENT = /^data: ?(?:\[DONE]|\{"type": ?"(?:message_stop|response\.(?:completed|incomplete|failed))")/m;
const ERROR_EVENT = /^data: ?\{"(?:error"|type": ?"error")/m;
const FINISH_REASON = /_reason": ?"[^"]/;
const NO_ANSWER =
  /(?:_reason|"status)": ?"[^"]*(?:length|max_|exceeded|incomplete|filter|safety|refusal|error)|"refusal": ?"[^"]/i;
const TOOL_CALL =
  /"(?:tool_calls": ?\[\s*\{|function_call": ?\{|pause_turn"|type": ?"(?:tool_use|(?:function|custom_tool|computer|shell|local_shell|apply_patch)_call)")/;
const ID = /id": ?"([^"]+)"/g;
const TEXT = /"(?:content|text|delta)": ?"(?:[^"\\]|\\.){0,100}/g;

/** As much of a response as has come, and how it ended. */
export class Reply {
  streamEnded = false;
  /** The application stopped reading. */
  abandoned = false;
  lastByteAt = monotonic();
  private body = "";
  /** The line of a stream that has not ended yet. */
  private openLine = "";
  private isCut = false;
  private error: Data | undefined;
  private readonly decoder = new TextDecoder();

  constructor(
    readonly statusCode?: number,
    readonly streamed = false,
  ) {}

  /** A body that grows too long loses its middle, since the outcome is at the end. */
  feed(chunk: Uint8Array | string): void {
    const text = typeof chunk === "string" ? chunk : this.decoder.decode(chunk, { stream: true });
    this.lastByteAt = monotonic();
    this.body += text;
    if (this.body.length > MAX_CHARACTERS) {
      this.body = this.body.slice(0, MAX_CHARACTERS / 2) + this.body.slice(-MAX_CHARACTERS / 4);
      this.isCut = true;
    }
    if (!this.streamed) return;
    const end = text.lastIndexOf("\n") + 1;
    const lines = end ? this.openLine + text.slice(0, end) : "";
    this.openLine = (end ? "" : this.openLine) + text.slice(end);
    this.streamEnded ||= LAST_EVENT.test(lines) || ERROR_EVENT.test(lines);
  }

  /** Notes the exception in which sending or reading ended. `fetch` has the telling one as its cause. */
  fail(error: unknown): void {
    const { name, cause } = mapping(error);
    if (name === "AbortError" && this.statusCode) this.abandoned = true;
    else this.error = { text: errorText(error) + (cause ? ` (${errorText(cause)})` : ""), status_code: null };
  }

  /** The `response` that the helper is sent. */
  raw(): Data {
    const { statusCode, streamed, body, isCut, error, abandoned } = this;
    return { status_code: statusCode, streamed, body, cut: isCut, error, abandoned };
  }

  /** The reply's own fields, such as `id` and `status`. A stream has them in its first or last event. */
  topLevel(): Json {
    if (!this.streamed) return jsonObject(this.body);
    const [first, last] = [this.body.indexOf("data:"), this.body.lastIndexOf("\ndata:") + 1].map((start) => {
      const event = jsonObject(this.body.slice(start + "data:".length, this.body.indexOf("\n", start)));
      return mapping(event.response ?? event);
    });
    return { ...first, ...last };
  }

  /** It is `unknown` if the reply was left unfinished. */
  status(): Status {
    const { status, background, error } = this.topLevel();
    if (status === "queued" || status === "cancelled" || (status === "in_progress" && background)) return "unknown";
    const hasFailed = (this.statusCode ?? 0) >= 400 || this.error !== undefined || Boolean(error);
    if (hasFailed || status === "failed" || ERROR_EVENT.test(this.body)) return "error";
    if (this.streamEnded || status === "completed" || status === "incomplete" || FINISH_REASON.test(this.body))
      return "ok";
    if (this.abandoned) return "unknown";
    return this.streamed ? "error" : "ok";
  }

  /** Whether the clients try again by themselves after such a response, or after none. */
  mayBeRetried(): boolean {
    return !this.statusCode || this.statusCode >= 500 || [408, 409, 429].includes(this.statusCode);
  }

  /** Whether the answer was refused or cut off, so that the application may ask the same again. */
  fallsShort(): boolean {
    return NO_ANSWER.test(this.body);
  }

  /** Whether the application is to run a tool. Those that the vendor runs do not count. */
  asksForTool(): boolean {
    return TOOL_CALL.test(this.body) && !this.body.includes('_call_output"');
  }

  /** The vendor's ids of the reply and its tool calls. */
  ids(): Set<string> {
    return new Set(Array.from(this.body.matchAll(ID), ([, id]) => id ?? ""));
  }

  /** The start of the answer's text. */
  opening(): string {
    let [text, pieces] = ["", 0];
    for (const [piece] of this.body.matchAll(TEXT)) {
      text += textOf(Object.values(jsonObject(`{${piece}"}`))[0]);
      if (++pieces === OPENING_PIECES) break;
    }
    return text;
  }
}

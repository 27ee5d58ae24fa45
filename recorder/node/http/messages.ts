// What served and sent requests record alike: headers, and the first bytes of bodies as they pass by.

import http from "node:http";
import { types } from "node:util";

import type { RecordedEvent } from "../core/event";
import { guarded } from "../core/guard";
import { patch } from "../core/patch";
import { plainText } from "../core/snapshot";

export type Headers = Record<string, string>;

/** Is told of each chunk that a message of `node:http` receives or sends. */
export interface Tap {
  add(chunk: unknown, encoding?: unknown): void;
  /** All has been received. */
  ended?(): void;
  /** The last chunk is about to be sent. */
  ending?(): void;
}

const MAX_BODY = 16_384;
/** A JSON body up to this size goes to the helper whole. The helper cuts it, and can still give each list's length. */
const MAX_JSON = 262_144;
const MAX_HEADERS = 100;
const JSON_STARTS = [...Buffer.from("{[")];

export const taps = new WeakMap<object, Tap>();

/** Takes names and values in turn. */
export function headersOf(list: readonly (string | Buffer | string[] | undefined)[]): Headers {
  const headers: Headers = {};
  for (let index = 0; index < Math.min(list.length, 2 * MAX_HEADERS); index += 2) {
    addHeader(headers, textOf(list[index]), textOf(list[index + 1]));
  }
  return headers;
}

/** Takes the head of a message as Node sends it, which also has the headers that `getHeaders` lacks. */
export function parseHead(head: string): Headers {
  const headers: Headers = {};
  for (let start = head.indexOf("\r\n") + 2, end; (end = head.indexOf("\r\n", start)) > start; start = end + 2) {
    const colon = head.indexOf(":", start);
    addHeader(headers, head.slice(start, colon), head.slice(colon + 2, end));
  }
  return headers;
}

function textOf(value: string | Buffer | string[] | undefined): string {
  return typeof value === "string" ? value : Buffer.isBuffer(value) ? value.toString("latin1") : String(value ?? "");
}

function addHeader(headers: Headers, given: string, value: string): void {
  const name = given.toLowerCase();
  const before = headers[name];
  headers[name] = plainText(typeof before === "string" ? `${before}, ${value}` : value);
}

/** The first bytes of a body, and its size. The helper decodes them. */
export class Body implements Tap {
  size = 0;
  private limit = MAX_JSON;
  private readonly chunks: Buffer[] = [];

  add(chunk: unknown, encoding?: unknown): void {
    const room = Math.max(0, this.limit - this.size);
    if (typeof chunk === "string") {
      const known = typeof encoding === "string" && Buffer.isEncoding(encoding) ? encoding : "utf8";
      if (room && chunk) this.chunks.push(Buffer.from(chunk.slice(0, 2 * room), known));
      this.size += Buffer.byteLength(chunk, known);
    } else if (types.isUint8Array(chunk)) {
      if (room) this.chunks.push(Buffer.from(chunk.subarray(0, room))); // a copy, since the sender may reuse it
      this.size += chunk.length;
    }
    if (this.size > MAX_JSON && this.limit > MAX_BODY) {
      this.chunks.splice(0, Infinity, Buffer.concat(this.chunks, MAX_BODY));
      this.limit = MAX_BODY;
    }
  }

  /** Frees the bytes, and keeps no further ones. */
  discard(): void {
    this.chunks.length = this.limit = 0;
  }

  store(event: RecordedEvent, side: "request" | "response"): void {
    if (!this.size) return;
    const bytes = this.chunks.length === 1 ? (this.chunks[0] as Buffer) : Buffer.concat(this.chunks);
    const headers = event.data[side === "request" ? "request_headers" : "response_headers"] as Headers | undefined;
    const mayBeJson = JSON_STARTS.includes(bytes[0] ?? 0) || headers?.["content-encoding"];
    const text = bytes.toString("base64", 0, mayBeJson ? this.limit : MAX_BODY);
    event.base64 ??= {};
    event.base64[side === "request" ? "request_body" : "response_body"] = text;
    event.data[side === "request" ? "request_size" : "response_size"] = this.size;
  }
}

/** Nothing is read on the application's behalf: these see what the parser delivers, and what the application writes. */
export function install(): void {
  const received = guarded((message: object, chunk: unknown, encoding: unknown) => {
    const tap = taps.get(message);
    if (chunk === null) tap?.ended?.();
    else tap?.add(chunk, encoding);
  });
  patch(http.IncomingMessage.prototype, "push", (original) => {
    return function (this: object, ...args: unknown[]) {
      received(this, args[0], args[1]);
      return original.apply(this, args);
    };
  });
  const sent = guarded((tap: Tap | undefined, chunk: unknown, encoding: unknown, isLast: boolean) => {
    tap?.add(chunk, encoding);
    if (isLast) tap?.ending?.();
  });
  for (const method of ["write", "end"]) {
    patch(http.OutgoingMessage.prototype, method, (original) => {
      return function (this: http.OutgoingMessage, ...args: unknown[]) {
        const [before, wasOpen] = [taps.get(this), !this.writableEnded];
        if (wasOpen) sent(before, args[0], args[1], method === "end");
        const result = original.apply(this, args);
        if (wasOpen && !before) sent(taps.get(this), args[0], args[1], false); // a call is known once its head is made
        return result;
      };
    });
  }
}

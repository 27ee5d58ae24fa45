// A request that the application sends, and the requests of `node:http` and `node:https`.

import http, { type ClientRequest, type IncomingMessage } from "node:http";

import { caller, isOwnProgram } from "../core/frames";
import { attempt, guarded } from "../core/guard";
import { parseTraceparent } from "../core/ids";
import { patch } from "../core/patch";
import { monotonic } from "../core/real";
import { settings } from "../core/settings";
import { plainText, stored } from "../core/snapshot";
import { current, Span } from "../core/spans";
import { errorText, errorType } from "../errors/exceptions";
import { beforeFlush } from "../transport/sender";
import { Body, type Headers, headersOf, parseHead, type Tap, taps } from "./messages";
import { OWN_HEADER } from "./server";

const TRACE_ID = /^[0-9a-f]{32}$/;
const LOOPBACK = /^(?:(?:.+\.)?localhost|127(?:\.\d{1,3}){3}|\[::1\])$/;
const OTLP_PATH = /\/v1\/(?:traces|logs|metrics)$/;
const OPENTELEMETRY = Symbol.for("opentelemetry.js.api.1");
const MAX_UNREAD = 100;
const RealUrl = URL;

/** Calls whose reply has begun, and which the application may never read to its end. */
const unread = new Set<SentRequest>();

/** Starts recording a request, unless it exports telemetry, another span stands for it, or a tool such as npm sends it. */
export function beginCall(method: string, url: string, headers: Headers): SentRequest | undefined {
  const outer = current();
  if (outer?.coversRequests || !RealUrl.canParse(url)) return undefined;
  const parts = new RealUrl(url);
  const isTelemetry = /otlp/i.test(headers["user-agent"] ?? "") || headers["content-type"]?.includes("protobuf");
  if (isTelemetry && OTLP_PATH.test(parts.pathname)) return undefined;
  const line = caller();
  if (!outer && !line && !isOwnProgram) return undefined;
  const data = { method, url: plainText(url), request_headers: headers, caller: line };
  const span = new Span("http.client", plainText(`${method} ${parts.origin}${parts.pathname}`), data);
  return new SentRequest(span, parts, outer);
}

/** Ends with its reply's last byte, or at the latest with the work that made it. As a tap, it takes the reply. */
export class SentRequest implements Tap {
  readonly requestBody = new Body();
  private readonly responseBody = new Body();
  /** Whether the application has destroyed the request without an error, and whether a timeout came before that. */
  isCancelled = false;
  hasTimedOut = false;
  private letGo: (() => void) | undefined;

  constructor(
    private readonly span: Span,
    private readonly url: URL,
    private readonly outer: Span | undefined,
  ) {}

  /** The name and value of the header that tells the server this call's ids, if it is to get one. */
  header(): [string, string] | undefined {
    const { cid, id, data } = this.span;
    // Outside any request or run, the servers' requests would all pile up in this process's bundle.
    if (!this.outer || !TRACE_ID.test(cid) || !isTraceHost(this.url)) return undefined;
    const given = (data.request_headers as Headers).traceparent;
    const hasTracing = stored(stored(globalThis, OPENTELEMETRY), "trace");
    if (given && (!hasTracing || parseTraceparent(given)?.cid === cid)) return undefined;
    return [hasTracing ? OWN_HEADER : "traceparent", `00-${cid}-${id}-01`];
  }

  respond(statusCode: number, headers: Headers): void {
    Object.assign(this.span.data, { status_code: statusCode, response_headers: headers });
    this.span.stopClock();
    this.letGo = this.outer?.root.hold(() => this.ended());
    unread.add(this);
    if (unread.size > MAX_UNREAD) unread.values().next().value?.ended();
  }

  add(chunk: unknown, encoding?: unknown): void {
    if (this.span.finished) return;
    this.responseBody.add(chunk, encoding);
    this.span.event.duration_ms = monotonic() - this.span.began;
  }

  /** Ends the call. A 4xx reply is an answer, which the application may well expect. */
  ended(error?: unknown): void {
    const { span } = this;
    unread.delete(this);
    this.letGo?.();
    if (span.finished) return;
    this.requestBody.store(span.event, "request");
    this.responseBody.store(span.event, "response");
    const { status_code = 0 } = span.data as { status_code?: number };
    const text = error === undefined ? undefined : errorText(error);
    const isCancelled = this.isCancelled || (text?.startsWith("AbortError") && !isTimeout(stored(error, "cause")));
    // A caller that has what it wants of a reply cancels the rest.
    if (!text || (status_code && isCancelled)) return span.finish(status_code >= 500 ? "error" : "ok");
    span.event.duration_ms = undefined;
    span.data.error = text;
    span.finish(isCancelled && !this.hasTimedOut ? "unknown" : "error");
  }
}

function isTimeout(reason: unknown): boolean {
  return errorType(reason) === "TimeoutError";
}

function isTraceHost({ hostname, host }: URL): boolean {
  const matches = (named: string) =>
    named === hostname || named === host || (named.startsWith("*.") && hostname.endsWith(named.slice(1)));
  return LOOPBACK.test(hostname) || settings.traceHosts.some(matches);
}

interface Request extends ClientRequest {
  _header: string;
  _headerSent: boolean;
  res?: IncomingMessage;
}

const calls = new WeakMap<Request, SentRequest>();

/** Our header is only in the text that is sent, so the application, a signature and a redirect never have it. */
const begin = guarded((request: Request) => {
  const headers = parseHead(request._header);
  const { method, protocol, host, path } = request;
  const port = /:\d+$/.exec(headers.host ?? "")?.[0] ?? "";
  const origin = `${protocol}//${host.includes(":") ? `[${host}]` : host}${port}`;
  const call = beginCall(method, path.startsWith("/") ? origin + path : path, headers);
  if (!call) return;
  calls.set(request, call);
  taps.set(request, call.requestBody);
  const header = request._headerSent ? undefined : call.header();
  if (header) request._header = `${request._header.slice(0, -2)}${header.join(": ")}\r\n\r\n`;
});

function noteEvent(request: Request, call: SentRequest, type: unknown, value: unknown): void {
  if (type === "response" || type === "upgrade") {
    const response = value as IncomingMessage;
    call.respond(response.statusCode ?? 0, headersOf(response.rawHeaders));
    taps.set(response, call);
  } else if (type === "timeout") {
    call.hasTimedOut = true;
  } else if (type === "error") {
    call.ended(value);
  } else if (type === "close") {
    const { res } = request;
    const isCutOff = res && !res.complete && request.socket?.readableEnded;
    call.ended(isCutOff ? new Error("the reply was cut off") : undefined);
  }
}

export function install(): void {
  beforeFlush.push(() => unread.forEach((call) => call.ended()));
  patch(http.ClientRequest.prototype, "_storeHeader", (original) => {
    return function (this: Request, ...args: unknown[]) {
      const result = original.apply(this, args);
      begin(this);
      return result;
    };
  });
  patch(http.ClientRequest.prototype, "destroy", (original) => {
    return function (this: Request, ...args: unknown[]) {
      const call = calls.get(this);
      if (call && !args[0] && !this.destroyed) call.isCancelled = true;
      return original.apply(this, args);
    };
  });
  patch(http.ClientRequest.prototype, "emit", (original) => {
    return function (this: Request, ...args: unknown[]) {
      const call = calls.get(this);
      if (call) attempt(() => noteEvent(this, call, args[0], args[1]));
      return original.apply(this, args);
    };
  });
}

// The requests that `node:http` and `node:https` serve. The frameworks' files add routes and errors to them.

import http, { type IncomingMessage, type ServerResponse } from "node:http";

import { LONG_MS } from "../core/delays";
import type { Status } from "../core/event";
import { isOwnProgram } from "../core/frames";
import { attempt, guarded } from "../core/guard";
import { newBundleId, parseTraceparent } from "../core/ids";
import { patch, subscribe } from "../core/patch";
import { isObject, plainText, stored } from "../core/snapshot";
import { current, enter, runWithin, Span } from "../core/spans";
import { namedVariables } from "../core/variables";
import { recordException, recordLastThrown } from "../errors/exceptions";
import { refused } from "../logs/record";
import { startHelper } from "../transport/sender";
import { Body, type Headers, headersOf, parseHead, type Tap, taps } from "./messages";

export interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
}

/** Replaces `traceparent` in a program with tracing, where that header decides the next service's ids and sampling. */
export const OWN_HEADER = "crumbs-traceparent";

const CAUSE_COOKIE = /(?:^|; ?)crumbs_(traceparent|request)=([0-9a-f-]{55})/g;
const MAX_SERVED = 1000;

/** Each may tell the route of a request that ends without one. */
export const routeFinders: ((request: IncomingMessage) => string | undefined)[] = [];
/** Each may say that a request is a framework's own traffic, which is not recorded. */
export const exclusions: ((url: string) => boolean)[] = [];

/** The names of the requests that this process has served. */
const served = new Set<string>();

/** The body of a request or of its reply, by which the request is found again. */
class ServedBody extends Body implements Tap {
  constructor(readonly request: ServedRequest) {
    super();
  }

  ending(): void {
    this.request.isEnding = true;
  }
}

export class ServedRequest extends Span {
  protected readonly requestBody = new ServedBody(this);
  protected readonly responseBody = new ServedBody(this);
  isEnding = false;
  private exchange: Exchange | undefined;
  /** A string that is thrown passes several hooks, and has no identity by which it could be known again. */
  private thrownValue: unknown;

  /** `outer` is the span of a caller in this process, such as a test that injects the request. */
  constructor({ request, response }: Exchange, outer?: Span) {
    const headers = headersOf(request.rawHeaders);
    const { cid, parent } = causeOf(headers) ?? { cid: outer?.cid ?? newBundleId(), parent: outer?.id };
    if (OWN_HEADER in headers) Reflect.deleteProperty(headers, OWN_HEADER);
    const { method = "", url = "" } = request;
    const path = plainText(url.split("?", 1)[0] ?? "");
    super(
      "http.server",
      `${method} ${path}`,
      { method, url: plainText(url), request_headers: headers },
      { cid, parent },
    );
    this.exchange = { request, response };
    taps.set(request, this.requestBody).set(response, this.responseBody);
  }

  /** Names the request after the pattern that matched it. */
  setRoute(route: string): void {
    this.data.route = route = plainText(route);
    this.event.name = `${this.data.method as string} ${route}`;
  }

  /** Looks for the route that a framework has left on the request, unless one is known. */
  findRoute(): void {
    for (const find of routeFinders) {
      const route = this.exchange && !this.data.route && find(this.exchange.request);
      if (route) this.setRoute(route);
    }
  }

  /** Notes an error that has reached the framework, unless it only stands for a 4xx reply. */
  noteError(error: unknown, handled?: false): void {
    const status = stored(error, "statusCode") ?? stored(error, "status");
    if (typeof status === "number" && status < 500) {
      if (handled === false) refused.add(this);
    } else if (isObject(error) || error !== this.thrownValue) {
      this.thrownValue = isObject(error) ? undefined : error;
      recordException(error, handled, this);
    }
  }

  /** Ends the request. A 4xx reply is the client's failure, not ours. */
  override finish(status?: Status): void {
    if (!this.exchange) return;
    const { response } = this.exchange;
    this.findRoute();
    this.exchange = undefined; // a timer that the request has set may keep this span for ever
    const { data, event } = this;
    this.stopClock();
    const { _header: head, _hasBody } = response as { _header?: unknown; _hasBody?: boolean };
    if (typeof head === "string") {
      data.status_code = response.statusCode;
      data.response_headers = parseHead(head);
    }
    this.requestBody.store(event, "request");
    if (_hasBody) this.responseBody.store(event, "response");
    this.requestBody.discard();
    this.responseBody.discard();
    this.noteIfFirst();
    data.variables = attempt(namedVariables);
    if (response.statusCode >= 500) recordLastThrown(this);
    super.finish(response.statusCode >= 500 ? "error" : status);
  }

  /** A whole body goes with the `start` event, so that the helper learns its secrets early. */
  override encodeStart(): string {
    if (this.exchange?.request.complete) this.requestBody.store(this.event, "request");
    return super.encodeStart();
  }

  /** The connection has closed, and the reply has not said that it is complete. */
  abort(): void {
    if (!this.exchange) return;
    const { request, response } = this.exchange;
    const { size } = this.responseBody;
    if (response.writableEnded || (size > 0 && String(size) === String(response.getHeader("content-length")))) {
      return this.finish();
    }
    const socket = request.socket as IncomingMessage["socket"] | null;
    const code = (socket?.errored as NodeJS.ErrnoException | null)?.code ?? "";
    if (socket?.readableEnded || /^(?:ECONNRESET|EPIPE|HPE_)/.test(code)) {
      Object.assign(this.data, { disconnected: true, error: "the client disconnected before the reply was complete" });
      return this.finish("unknown");
    }
    const error = response.headersSent
      ? `the reply was cut off after ${size} bytes`
      : "the connection was closed with no reply";
    Object.assign(this.data, { cut_off: response.headersSent || undefined, error });
    const cause = response.errored ?? socket?.errored;
    if (cause) recordException(cause, undefined, this);
    else recordLastThrown(this);
    this.finish("error");
  }

  private noteIfFirst(): void {
    const { name, duration_ms = 0 } = this.event;
    if (served.has(name) || served.size >= MAX_SERVED) return;
    if (duration_ms >= LONG_MS) this.data.first_of = served.size ? "route" : "process";
    served.add(name);
  }
}

/** The recorded request to which a request or a response of `node:http` belongs. */
export function servedRequest(message: object): ServedRequest | undefined {
  const tap = taps.get(message);
  return tap instanceof ServedBody ? tap.request : undefined;
}

/** Runs a framework's work for a request in that request's span. Callbacks of a shared connection lose it. */
export function inRequest<Result>(request: ServedRequest | undefined, work: () => Result): Result {
  return !request || current()?.root === request ? work() : runWithin(request, work);
}

/** The bundle and the event that caused a request. Where a page can send no header, its script sets a cookie. */
function causeOf(headers: Headers) {
  const header = headers[OWN_HEADER] ?? headers.traceparent;
  if (header) return parseTraceparent(header);
  if (!headers.cookie?.includes("crumbs_")) return undefined;
  const cookies = [...headers.cookie.matchAll(CAUSE_COOKIE)];
  const named = (name: string) => cookies.find((cookie) => cookie[1] === name)?.[2];
  const navigates = (headers["sec-fetch-mode"] ?? "navigate") === "navigate";
  return parseTraceparent((navigates && named("traceparent")) || (named("request") ?? ""));
}

const noteEvent = guarded((request: ServedRequest, type: unknown) => {
  if (type === "finish") request.finish();
  else if (type === "close") request.abort();
});

export function install(): void {
  subscribe("http.server.request.start", (exchange: Exchange) => {
    const isExcluded = exclusions.some((excludes) => excludes(exchange.request.url ?? ""));
    enter(isExcluded ? undefined : new ServedRequest(exchange));
  });
  patch(http.IncomingMessage.prototype, "emit", (original) => {
    return function (this: object, ...args: unknown[]) {
      return inRequest(servedRequest(this), () => original.apply(this, args));
    };
  });
  patch(http.ServerResponse.prototype, "emit", (original) => {
    return function (this: object, ...args: unknown[]) {
      const request = servedRequest(this);
      try {
        return inRequest(request, () => original.apply(this, args));
      } finally {
        if (request) noteEvent(request, args[0]);
      }
    };
  });
  // The event leaves before the reply's last bytes do, since whoever gets those may kill this process at once.
  patch(http.ServerResponse.prototype, "_send", (original) => {
    return function (this: object, ...args: unknown[]) {
      const request = servedRequest(this);
      if (request?.isEnding) noteEvent(request, "finish");
      return original.apply(this, args);
    };
  });
  patch(http.Server.prototype, "listen", (original) => {
    return function (this: object, ...args: unknown[]) {
      if (isOwnProgram) attempt(startHelper);
      return original.apply(this, args);
    };
  });
}

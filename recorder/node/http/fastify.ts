// Fastify: routes, the errors that reach its error handler, and the requests that a test injects.

import { type IncomingMessage, ServerResponse } from "node:http";

import type { Status } from "../core/event";
import { attempt, guarded } from "../core/guard";
import { onLoad, patch, subscribe } from "../core/patch";
import { stored } from "../core/snapshot";
import { current } from "../core/spans";
import { type Exchange, inRequest, ServedRequest, servedRequest } from "./server";

interface HandlerMessage {
  request: { raw: IncomingMessage };
  route: { url?: string };
  error?: unknown;
}

/** A request of `app.inject`. Its bodies do not pass through a socket. */
class InjectedRequest extends ServedRequest {
  private readonly reply: unknown;

  constructor(exchange: Exchange) {
    super(exchange, current());
    this.requestBody.add(stored(stored(exchange.request, "_lightMyRequest"), "payload"));
    this.reply = stored(stored(exchange.response, "_lightMyRequest"), "payloadChunks");
  }

  override finish(status?: Status): void {
    if (!this.responseBody.size && Array.isArray(this.reply))
      for (const chunk of this.reply) this.responseBody.add(chunk);
    super.finish(status);
  }
}

/** The request for which the router is looking. */
let routing: ServedRequest | undefined;

const requestFor = guarded((request: IncomingMessage, response: unknown) => {
  const known = servedRequest(request);
  if (known || !(response instanceof ServerResponse) || !stored(request, "_lightMyRequest")) return known;
  return new InjectedRequest({ request, response: response as ServerResponse });
});

function patchRouter(Router: { prototype: object }): void {
  patch(Router.prototype, "lookup", (original) => {
    return function (this: unknown, ...args: [IncomingMessage, unknown]) {
      routing = requestFor(args[0], args[1]);
      return inRequest(routing, () => original.apply(this, args));
    };
  });
  patch(Router.prototype, "find", (original) => {
    return function (this: unknown, ...args: unknown[]) {
      const found = original.apply(this, args);
      const url = routing && stored(stored(stored(found, "store"), "config"), "url");
      if (typeof url === "string") routing?.setRoute(url);
      routing = undefined;
      return found;
    };
  });
}

function patchErrorHandler(exports: object): void {
  patch(exports, "handleError", (original) => {
    return function (this: unknown, ...args: [{ raw: ServerResponse }, unknown]) {
      attempt(() => servedRequest(args[0].raw)?.noteError(args[1]));
      return original.apply(this, args);
    };
  });
}

export function install(): void {
  onLoad("find-my-way/index.js", patchRouter);
  onLoad("fastify/lib/error-handler.js", patchErrorHandler);
  // These tell only of requests that reach their handler, but also work where Fastify is bundled.
  subscribe("tracing:fastify.request.handler:start", ({ request, route }: HandlerMessage) => {
    if (route.url) servedRequest(request.raw)?.setRoute(route.url);
  });
  subscribe("tracing:fastify.request.handler:error", ({ request, error }: HandlerMessage) => {
    servedRequest(request.raw)?.noteError(error);
  });
}

// `fetch`, and all else that undici sends. Each hop of a redirect is a request of its own.

import { attempt } from "../core/guard";
import { patch, subscribe } from "../core/patch";
import { beginCall, type SentRequest } from "./client";
import { headersOf, parseHead } from "./messages";

/** undici's own object for a request, which the application never sees. */
interface Request {
  origin: string | URL;
  method: string;
  path: string;
  headers: string[] | string;
  addHeader(name: string, value: string): void;
}

interface Message {
  request: Request;
  response: { statusCode: number; headers: Buffer[] | Record<string, string | string[]> };
  error?: unknown;
}

const calls = new WeakMap<Request, SentRequest>();

function begin({ request }: Message): void {
  const { origin, method, path, headers } = request;
  const named = typeof headers === "string" ? parseHead(`\r\n${headers}`) : headersOf(headers);
  const call = beginCall(method, path.startsWith("/") ? String(origin).replace(/\/$/, "") + path : path, named);
  if (!call) return;
  calls.set(request, call);
  const header = call.header();
  if (header) request.addHeader(...header);
  // The releases of undici in Node 20 and 22 have no channels for bodies.
  const taps = { onBodySent: call.requestBody, onData: call, onResponseData: call };
  for (const [name, tap] of Object.entries(taps)) {
    patch(request, name, (original) => {
      return function (this: Request, ...args: unknown[]) {
        attempt(() => tap.add(args[0]));
        return original.apply(this, args);
      };
    });
  }
}

export function install(): void {
  subscribe("undici:request:create", begin);
  subscribe("undici:request:headers", ({ request, response: { statusCode, headers } }: Message) => {
    const list = Array.isArray(headers) ? headers : Object.entries(headers).flat();
    if (statusCode >= 200) calls.get(request)?.respond(statusCode, headersOf(list));
  });
  subscribe("undici:request:trailers", ({ request }: Message) => calls.get(request)?.ended());
  subscribe("undici:request:error", ({ request, error }: Message) => calls.get(request)?.ended(error));
}

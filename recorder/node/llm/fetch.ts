// Recognises the APIs of OpenAI and Anthropic in `fetch`, through which their SDKs and Vercel's send every request.
// So it makes no difference how an SDK is imported or bundled, and no object of an SDK is wrapped.

import type { UnderlyingSource } from "node:stream/web";

import { attempt, guarded } from "../core/guard";
import { type AnyFunction, disguised } from "../core/patch";
import { runWithin } from "../core/spans";
import { ModelCall, recordFetched } from "./calls";
import { copyRequest } from "./json";
import { hash } from "./matching";
import { Reply } from "./reply";

/** No response with a higher one can be made. */
const MAX_STATUS = 599;
const CALL = /\/(?:chat\/completions|responses|v1\/messages)(?:\?|$)/;
const DEPLOYMENT = /\/deployments\/([^/]+)\//;
const POLL = /\/responses\/(resp_[^/?]+)(?:\/cancel)?(?:\?|$)/;

export function install(): void {
  const original = globalThis.fetch as AnyFunction | undefined;
  if (!original) return;
  const wrapper = function (this: unknown, ...args: [unknown, RequestInit?]) {
    const send = () => original.apply(this, args) as Promise<Response>;
    const url = typeof args[0] === "string" ? args[0] : args[0] instanceof URL ? args[0].href : "";
    const call = CALL.test(url) ? begin(url, args[1]) : undefined;
    if (call) return recorded(call, runWithin(call.span, send));
    const [, id] = POLL.exec(url) ?? [];
    if (!id) return original.apply(this, args);
    return send().then(
      (response) => (response.ok && tapped(response, (reply) => recordFetched(id, reply))?.[0]) || response,
    );
  };
  globalThis.fetch = disguised(wrapper, original) as typeof fetch;
}

const begin = guarded((url: string, options: RequestInit | undefined): ModelCall | undefined => {
  if (typeof options?.body !== "string") return undefined;
  const request = { model: DEPLOYMENT.exec(url)?.[1], ...copyRequest(options.body) } as Record<string, unknown>;
  const asks = url.includes("/responses") ? (request.input ?? request.prompt) : Array.isArray(request.messages);
  if (!asks || (typeof request.model !== "string" && !url.includes("/v1/responses"))) return undefined;
  return new ModelCall(request, url.includes("/v1/messages") ? "anthropic" : "openai", hash(url + options.body));
});

function recorded(call: ModelCall, sent: Promise<Response>): Promise<Response> {
  return sent.then(
    (response) => {
      const [copy, reply] = tapped(response, () => call.receive()) ?? [response, new Reply(response.status)];
      call.reply = reply;
      if (copy === response) attempt(() => call.receive());
      return copy;
    },
    (error: unknown) => {
      attempt(() => {
        call.reply.fail(error);
        call.receive();
      });
      throw error;
    },
  );
}

/** A response like the given one, whose body also goes into a `Reply` as the application reads it. */
const tapped = guarded((response: Response, onEnd: (reply: Reply) => void): [Response, Reply] | undefined => {
  if (!response.body || response.status > MAX_STATUS) return undefined;
  const reply = new Reply(response.status, Boolean(response.headers.get("content-type")?.includes("event-stream")));
  let [hasEnded, isCancelled] = [false, false];
  const end = guarded(() => {
    if (!hasEnded) onEnd(reply);
    hasEnded = true;
  });
  const read = async () => {
    const result = await reader.read().catch((error: unknown) => {
      attempt(() => reply.fail(error));
      end();
      throw error;
    });
    if (!result.done) attempt(() => reply.feed(result.value));
    if (result.done || reply.streamEnded) end();
    return result;
  };
  const source: UnderlyingSource<Uint8Array> = {
    async pull(controller) {
      const { done, value } = await read();
      if (isCancelled) return;
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel(reason) {
      isCancelled = true;
      // A client drops the body of an error before it retries, but that body says what went wrong.
      if (!response.ok) return void drain(read);
      reply.abandoned = !hasEnded;
      end();
      return reader.cancel(reason);
    },
  };
  // The application may have replaced the global classes.
  const [Whole, Stream] = [response.constructor as typeof Response, response.body.constructor as typeof ReadableStream];
  const copy = new Whole(new Stream(source, { highWaterMark: reply.streamed ? 0 : Infinity }), response);
  const reader = response.body.getReader() as ReadableStreamDefaultReader<Uint8Array>;
  for (const key of ["url", "redirected", "type", "headers"] as const)
    Reflect.defineProperty(copy, key, { value: response[key] });
  return [copy, reply];
});

async function drain(read: () => Promise<{ done: boolean }>): Promise<void> {
  try {
    while (!(await read()).done);
  } catch {
    // the reply has the error
  }
}

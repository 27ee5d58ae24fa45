// Records a request, whether `fetch` or XMLHttpRequest makes it.

import { currentAction, resumeAfterReply } from "./causes";
import { later, safely } from "./guard";
import { newSpanId, newTraceId, traceparent } from "./ids";
import { LIMITS, mask } from "./masking";
import {
  type Carrier,
  carrierFor,
  failedWithHeader,
  ownOrigin,
  REDIRECT_HINT,
  setFailedWithHeader,
} from "./propagation";
import { setCookie } from "./storage";
import { now, type PageEvent, record } from "./transport";

/** A request that takes longer than this is recorded while it is still open. */
const SLOW_MS = 2000;
const NETWORK_ERROR = /^(TypeError:|network error)/;

export interface Outcome {
  statusCode?: number;
  /** The URL that answered, after any redirects. */
  answeredBy?: string;
  error?: string;
  /** Whether the page gave the request up, so that nobody knows how it would have ended. */
  abandoned?: boolean;
}

export interface OpenRequest {
  /** The value of the `traceparent` header, if the request should get one. */
  header?: string;
  cid: string;
  /** Only the first call counts. */
  finish: (outcome: Outcome) => void;
}

const openRequests = new Set<OpenRequest>();

/** `ownHeader` is a `traceparent` that the page set itself. It is kept, and the event links to it. */
export function beginRequest(method: string, target: string, ownHeader?: string | null): OpenRequest | undefined {
  const url = new URL(target, document.baseURI);
  if (!["http:", "https:"].includes(url.protocol)) return undefined;

  const action = currentAction();
  if (action) action.madeRequest = true;
  const parent = action ?? { cid: newTraceId() };
  const began = performance.now();
  const start = startEvent(method, url, ownHeader);
  const ids = traceparent(parent.cid, start.id);
  const carrier = ownHeader ? "none" : carrierFor(url);
  if (carrier === "cookie") setCookie("request", ids, url.pathname);

  const request: OpenRequest = {
    cid: parent.cid,
    header: carrier === "header" ? ids : undefined,
    finish: safely((outcome: Outcome) => {
      if (!openRequests.delete(request)) return;
      const headerSuspected = learnFrom(outcome, url, carrier);
      if (headerSuspected) {
        console.warn(`${method} ${url.pathname} failed: ${REDIRECT_HINT}. From now on it is sent without the header.`);
      }
      const error = outcome.error && (headerSuspected ? `${outcome.error} (${REDIRECT_HINT})` : outcome.error);
      const data = {
        ...start.data,
        status_code: outcome.statusCode || undefined,
        error: error && mask(error, LIMITS.label),
      };
      record(parent, { ...start, data, status: statusOf(outcome), duration_ms: performance.now() - began });
      resumeAfterReply(action);
    }),
  };
  openRequests.add(request);
  later(() => {
    if (openRequests.has(request)) record(parent, { ...start, phase: "start" });
  }, SLOW_MS);
  return request;
}

export function isWaitingForReply(cid: string): boolean {
  return [...openRequests].some((request) => request.cid === cid);
}

export function abandonRequests(): void {
  for (const request of openRequests) request.finish({ error: "the page was left", abandoned: true });
}

function startEvent(method: string, url: URL, ownHeader?: string | null): Omit<PageEvent, "cid"> {
  const maskedUrl = url.origin + mask(url.pathname + url.search, LIMITS.text);
  const [withoutQuery = ""] = maskedUrl.split("?");
  const [, cid, id] = ownHeader?.split("-") ?? [];
  return {
    id: newSpanId(),
    ts: now(),
    kind: "http.client",
    name: `${method} ${withoutQuery.slice(0, LIMITS.name)}`,
    data: { method, url: maskedUrl },
    links: cid && id ? [{ cid, id }] : undefined,
  };
}

/** Notes whether the path can take the header. Returns true if this is its first failure with it. */
function learnFrom({ answeredBy, error = "" }: Outcome, url: URL, carrier: Carrier): boolean {
  if (carrier === "cookie" && answeredBy?.startsWith(`${ownOrigin}/`) && failedWithHeader(url)) {
    setFailedWithHeader(url, false);
  }
  const suspected =
    carrier === "header" && url.origin === ownOrigin && NETWORK_ERROR.test(error) && !failedWithHeader(url);
  if (suspected) setFailedWithHeader(url, true);
  return suspected;
}

function statusOf({ statusCode = 0, error, abandoned }: Outcome): PageEvent["status"] {
  if (abandoned) return "unknown";
  return error || statusCode >= 400 ? "error" : "ok";
}

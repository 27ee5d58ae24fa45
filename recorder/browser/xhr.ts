import { attempt, intercept } from "./guard";
import { beginRequest, type OpenRequest } from "./requests";

/** The events that end a request, each with the error that it stands for. */
const ENDINGS = { error: "network error", timeout: "timed out", abort: "aborted", load: undefined };

type Ending = keyof typeof ENDINGS;

interface XhrState {
  method: string;
  url: string;
  ownHeader?: string;
  request?: OpenRequest;
}

const states = new WeakMap<XMLHttpRequest, XhrState>();
// eslint-disable-next-line @typescript-eslint/unbound-method -- it is called with `call`
const nativeSetRequestHeader = XMLHttpRequest.prototype.setRequestHeader;

export function recordXhr(): void {
  before("open", (xhr, method, url) => {
    if (!states.has(xhr)) watch(xhr);
    finish(xhr, isDone(xhr) ? "error" : "abort"); // the page may be using the object again
    states.set(xhr, { method: String(method).toUpperCase(), url: String(url) });
  });
  before("setRequestHeader", (xhr, name, value) => {
    const state = states.get(xhr);
    if (state && String(name).toLowerCase() === "traceparent") state.ownHeader = String(value);
  });
  before("send", (xhr) => {
    const state = states.get(xhr);
    if (!state || state.request) return;
    state.request = beginRequest(state.method, state.url, state.ownHeader);
    if (state.request?.header) nativeSetRequestHeader.call(xhr, "traceparent", state.request.header);
    // A synchronous request fails without an event.
    queueMicrotask(() => {
      if (isDone(xhr)) finish(xhr, "error");
    });
  });
}

function before(method: string, work: (xhr: XMLHttpRequest, ...args: unknown[]) => void): void {
  intercept(XMLHttpRequest.prototype, method, (proceed, args, xhr) => {
    attempt(() => work(xhr as XMLHttpRequest, ...args));
    return proceed(args);
  });
}

/** Capturing listeners run before the page's own, which then act for the request's action. */
function watch(xhr: XMLHttpRequest): void {
  xhr.addEventListener("readystatechange", () => isDone(xhr) && xhr.status !== 0 && finish(xhr, "load"), true);
  for (const ending of Object.keys(ENDINGS) as Ending[]) {
    xhr.addEventListener(ending, () => isDone(xhr) && finish(xhr, ending), true);
  }
}

function isDone(xhr: XMLHttpRequest): boolean {
  return xhr.readyState === xhr.DONE;
}

function finish(xhr: XMLHttpRequest, ending: Ending): void {
  states.get(xhr)?.request?.finish({
    statusCode: xhr.status,
    answeredBy: xhr.responseURL,
    error: ENDINGS[ending],
    abandoned: ending === "abort",
  });
}

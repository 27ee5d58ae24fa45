// Crumbs in the page: <script src="http://127.0.0.1:4318/crumbs.js"></script>, before the other scripts.
(() => {
  "use strict";
  const tag = document.currentScript;
  if (!tag || window.crumbs?.flag) return;

  const { fetch: nativeFetch, setTimeout: later } = window;
  const safely = (work) => (...given) => {
    try { return work(...given); } catch { return undefined; }
  };
  const on = (type, listener) => addEventListener(type, safely(listener), true);
  const wrap = safely((owner, name, apply) => { owner[name] = new Proxy(owner[name], { apply }); });
  const is = safely((node, selector) => Element.prototype.matches.call(node, selector));
  const setting = (name) => (tag.dataset[name] || "").split(/[\s,]+/).filter(Boolean);
  const hex = (bytes) =>
    [...crypto.getRandomValues(new Uint8Array(bytes))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  const now = () => Date.now() / 1000;
  const recall = safely((key) => JSON.parse(sessionStorage.getItem(`crumbs.${key}`)));
  const remember = safely((key, value) => sessionStorage.setItem(`crumbs.${key}`, JSON.stringify(value)));
  const session = recall("session") || hex(16);
  remember("session", session);

  // Sending. An event stays queued until it is acknowledged; the server stores a repeat once.
  const QUEUED = 200, PER_BUNDLE = 500, PER_POST = 25, GATHER_MS = 100, FAREWELL_CHARACTERS = 16000;
  const lost = new Map();
  let queue = [], timer = 0, pause = 0;
  const lose = (cid) => lost.set(cid, (lost.get(cid) || 0) + 1);
  function record(cause, kind, name, data, fields) {
    const event = { cid: cause.cid, id: hex(8), parent: cause.id, ts: now(), kind, name, data, ...fields };
    cause.count = (cause.count || 0) + 1;
    if (cause.count > PER_BUNDLE) lose(event.cid);
    else queue.push(event);
    // The start of a flood says more than its middle.
    if (queue.length > QUEUED) {
      const [dropped] = queue.splice(QUEUED / 2, 1);
      lose(lost.size < PER_POST ? dropped.cid : idle.cid);
    }
    timer ||= later(safely(send), GATHER_MS);
    return event;
  }
  async function post(events, keepalive) {
    const { service, token } = tag.dataset;
    const reply = await nativeFetch(new URL("v1/browser", tag.src), {
      method: "POST", keepalive, credentials: "omit", referrerPolicy: "strict-origin",
      headers: token ? { authorization: `Bearer ${token}` } : {},
      body: JSON.stringify({ service, session, sent: now(), events }),
    });
    return reply.status;
  }
  async function send() {
    const events = queue.slice(0, PER_POST), status = events.length ? await post(events).catch(() => 503) : 200;
    if (status < 500) {
      queue = queue.filter((event) => !events.includes(event));
      for (const [cid, count] of lost) {
        queue.unshift({ cid, id: hex(8), ts: now(), kind: "gap", name: "", data: { lost: count } });
      }
      lost.clear();
    }
    pause = status === 200 ? 0 : Math.min(pause * 2 || 2000, 120000);
    timer = queue.length && later(safely(send), pause || GATHER_MS);
  }
  function sendBeforeLeaving() {
    let room = FAREWELL_CHARACTERS; // the page's own beacons share the browser's quota
    const events = queue.filter((event) => (room -= JSON.stringify(event).length) > 0);
    if (events.length) post(events, true).catch(() => {});
  }

  // Typed values. They are kept in memory only, to be taken out of every URL, label and message.
  const typing = new Map(), typed = new Set();
  const isTyped = (field) => field.isContentEditable || is(field, "textarea, input") &&
    !/^(button|submit|reset|image|checkbox|radio|range|color|hidden)$/.test(field.type);
  function spellings(value) {
    const url = new URL("http://h/"), form = new URLSearchParams({ v: value }).toString().slice(2);
    url.search = url.pathname = value;
    const encoded = [form, safely(encodeURIComponent)(value), url.search.slice(1), url.pathname.slice(1)];
    return [value, JSON.stringify(value).slice(1, -1), ...encoded].filter(Boolean);
  }
  function settleTyping() {
    for (const value of typing.values()) for (const spelling of spellings(value)) typed.add(spelling);
    for (const oldest of typed) if (typed.size > 500) typed.delete(oldest);
    typing.clear();
  }
  on("input", (event) => {
    const field = event.composedPath()[0], value = isTyped(field) && (field.value ?? field.innerText).trim();
    if (value) typing.set(field, value);
  });
  function mask(text, limit) {
    settleTyping();
    text = String(text).slice(0, 100000);
    // One to three characters turn up everywhere, so they count only as a whole value in a query.
    const long = [...typed].filter((value) => value.length > 3).sort((a, b) => b.length - a.length);
    for (const value of long) text = text.replaceAll(value, "\0");
    text = text.replace(/=([^&#\s]+)/g, (whole, value) => typed.has(value) ? "=\0" : whole);
    return text.replaceAll("\0", "<typed>").slice(0, limit);
  }
  // The page before this one may have put typed values in the address.
  const maskAddress = (address, limit) => mask(address.replace(/=[^&#]+/g, "=<masked>"), limit);

  // Causes. Code runs on behalf of an action inside its event, its short timers and the replies to its requests.
  // What cannot be followed, such as other promises, counts as the last action's for a moment.
  const FOLLOW_MS = 1000, AFTER_REPLY_MS = 250, LONGEST_MS = 30000;
  const idle = { cid: hex(16) }, endOfTask = new MessageChannel();
  let last, previous, scopes = 0;
  let scope; // the running task's action; null if it is known to have none
  endOfTask.port1.onmessage = () => { if (!--scopes) scope = undefined; };
  const isRecent = (action) => Date.now() - action?.began < LONGEST_MS;
  function enter(action) {
    scope = isRecent(action) ? action : null;
    scopes++;
    endOfTask.port2.postMessage(0);
  }
  function current() {
    if (scope !== undefined) return scope;
    return Date.now() < last?.until ? last : null;
  }
  function act(action, name, data, cause) {
    const url = maskAddress(location.href, 2000);
    const { cid, id } = record(cause || { cid: hex(16) }, "ui.action", name, { action, url, ...data });
    if (cid !== last?.cid) previous = last;
    last = { cid, id, began: cause?.began || Date.now(), until: Date.now() + FOLLOW_MS };
    enter(last);
  }
  for (const name of ["setTimeout", "setInterval"]) {
    wrap(window, name, (original, self, given) => {
      const [callback, delay] = given;
      if (typeof callback !== "function") return Reflect.apply(original, self, given);
      const cause = name === "setTimeout" && safely(() => !(delay > FOLLOW_MS))() && current();
      function onBehalf(...values) {
        if (cause || current()) enter(cause);
        return callback.apply(this, values);
      }
      return Reflect.apply(original, self, [onBehalf, ...given.slice(1)]);
    });
  }

  // What people do.
  const CONTROL = "a, button, input, select, textarea, label, summary, [role=button], [role=link], [role=menuitem]";
  const ignored = (event) => event.composedPath().some((node) => is(node, "[data-crumbs-ignore]"));
  function selector(element) {
    // As attributes, since a form's fields hide its `id` and `name`.
    const id = element.getAttribute("id"), name = element.getAttribute("name");
    const classes = [...element.classList].slice(0, 2).map((each) => `.${each}`).join("");
    return element.localName + (id && `#${id}` || name && `[name=${name}]` || classes);
  }
  function caption(element) {
    if (is(element, "input, select, textarea")) {
      return /^(submit|button|reset)$/.test(element.type) ? element.value : element.getAttribute("placeholder");
    }
    const holdsInput = element.isContentEditable || element.querySelector("[contenteditable], select");
    return !holdsInput && (is(element, CONTROL) || !element.children.length) && element.innerText;
  }
  function describe(verb, element) {
    const shown = element.getAttribute("aria-label") || caption(element) || element.getAttribute("alt") || "";
    const text = mask(shown, 500).replace(/\s+/g, " ").trim().slice(0, 60) || undefined;
    const target = mask(selector(element), 200);
    return [text ? `${verb} "${text}"` : `${verb} ${target}`, { target, text }];
  }
  let clickedAt;
  on("click", (event) => {
    // A label passes its click on to its field, with the same time.
    if (ignored(event) || event.isTrusted && event.timeStamp === clickedAt) return;
    clickedAt = event.timeStamp;
    const path = event.composedPath(), element = path.find((node) => is(node, CONTROL)) || path[0];
    act("click", ...describe("click", element), !event.isTrusted && current());
  });
  on("submit", (event) => {
    if (ignored(event)) return;
    const [name, data] = describe("submit", event.target);
    const fields = [...event.target.querySelectorAll("[name]")].filter(isTyped).slice(0, 50);
    const names = (filled) => fields.filter((field) => !!field.value === filled).map((field) => field.name);
    act("submit", name, { ...data, filled: names(true), empty: names(false) }, scope);
  });
  let address;
  const navigated = safely((cause) => {
    if (address === location.pathname + location.hash) return;
    address = location.pathname + location.hash;
    act("navigate", `open ${maskAddress(address, 200)}`, {}, cause);
  });
  for (const name of ["pushState", "replaceState"]) {
    wrap(history, name, (...call) => {
      const result = Reflect.apply(...call);
      navigated(current());
      return result;
    });
  }
  on("popstate", () => navigated(scope));

  // A form post or a link cannot carry a header, so its cause goes in a cookie that lasts a moment.
  const traceparent = ({ cid, id }) => `00-${cid}-${id}-01`;
  const setCookie = safely((name, value, seconds, path = "/") => {
    document.cookie = `crumbs_${name}=${value}; path=${path}; max-age=${seconds}; samesite=strict`;
    return document.cookie; // reading waits until the browser has it
  });
  on("beforeunload", () => {
    const cause = current();
    if (cause) {
      setCookie("traceparent", traceparent(cause), 3);
      remember("cause", cause);
    }
    sendBeforeLeaving();
  });
  const broughtHere = recall("cause");
  remember("cause", null);
  setCookie("traceparent", "", 0);
  navigated(isRecent(broughtHere) && broughtHere);

  // Requests. Another origin gets the header only if it is listed: it would ask for a preflight that may fail.
  const SLOW_MS = 2000, NETWORK_ERROR = /^(TypeError:|network error)/;
  const home = window.origin ?? location.origin; // in a sandboxed frame, the page's own server is another origin
  const listed = setting("origins").map(safely((origin) => new URL(origin).origin));
  const skipped = setting("skip");

  // A redirect to another origin asks for that preflight too, and nothing tells a page of a redirect in advance.
  // So a path that has failed with the header goes without it, until it answers from the page's own origin.
  const SUSPECTS = 50, SUSPICION = "if this path redirects to another origin, that may have refused the " +
    "`traceparent` header of crumbs.js, which `data-skip` leaves out";
  const route = (url) => url.pathname.replace(/[^/]*\d[^/]*/g, "*");
  const digest = (text) => [...text].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) | 0, 0);
  const suspects = () => safely(() => [...JSON.parse(localStorage.getItem("crumbs.suspects"))])() || unsaved;
  let unsaved = [];
  function suspect(url, failed) {
    const key = digest(route(url)), others = suspects().filter((other) => other !== key); // a path may be private
    unsaved = failed ? [...others.slice(1 - SUSPECTS), key] : others;
    safely(() => localStorage.setItem("crumbs.suspects", JSON.stringify(unsaved)))();
  }
  const isSuspect = (url) => suspects().includes(digest(route(url)));
  // The browser would not hand a preloaded reply to a request with other headers, and would ask for it again.
  const isPreloaded = safely((url) =>
    [...document.querySelectorAll("link[rel~=preload][as=fetch]")].some((link) => link.href === url.href));
  function carrier(url) {
    const isSkipped = skipped.some((path) => url.pathname.startsWith(path));
    if (url.origin !== home) return listed.includes(url.origin) && !isSkipped && !isPreloaded(url) && "header";
    return isSkipped || isSuspect(url) || isPreloaded(url) ? "cookie" : "header";
  }
  const unfinished = new Set();
  const begin = safely((method, target, ownHeader) => {
    const url = new URL(target, document.baseURI);
    if (!/^https?:$/.test(url.protocol)) return undefined;
    const action = current(), cause = action || { cid: hex(16) }, began = performance.now();
    const data = { method, url: url.origin + mask(url.pathname + url.search, 2000) };
    const name = `${method} ${data.url.split("?")[0].slice(0, 200)}`, [, cid, id] = ownHeader?.split("-") || [];
    const fields = { id: hex(8), ts: now(), links: id && [{ cid, id }] };
    const way = !ownHeader && carrier(url), ids = traceparent({ cid: cause.cid, id: fields.id });
    if (way === "cookie") setCookie("request", ids, 3, url.pathname);
    const finish = safely((code, error, status, answeredBy) => {
      if (!unfinished.delete(finish)) return;
      if (way === "cookie" && answeredBy?.startsWith(`${home}/`) && isSuspect(url)) suspect(url, false);
      if (way === "header" && url.origin === home && NETWORK_ERROR.test(error) && !isSuspect(url)) {
        suspect(url, true);
        error += ` (${SUSPICION})`;
        console.warn(`${method} ${url.pathname} failed: ${SUSPICION}. From now on it is sent without the header.`);
      }
      status ||= error || code >= 400 ? "error" : "ok";
      const outcome = { status_code: code || undefined, error: error && mask(error, 500) };
      const duration_ms = performance.now() - began;
      record(cause, "http.client", name, { ...data, ...outcome }, { ...fields, status, duration_ms });
      enter(action);
      if (scope) action.until = Math.max(action.until, Date.now() + AFTER_REPLY_MS);
    });
    unfinished.add(finish);
    later(safely(() => {
      if (unfinished.has(finish)) record(cause, "http.client", name, data, { ...fields, phase: "start" });
    }), SLOW_MS);
    cause.busy = true;
    return { finish, header: way === "header" && ids };
  });
  on("pagehide", () => {
    for (const finish of unfinished) finish(0, "the page was left", "unknown");
    sendBeforeLeaving();
  });

  wrap(window, "fetch", (original, self, given) => {
    const request = safely(() => new Request(...given))();
    if (!request) return Reflect.apply(original, self, given);
    const call = begin(request.method, request.url, request.headers.get("traceparent"));
    if (call?.header) request.headers.set("traceparent", call.header);
    const reply = Reflect.apply(original, self, [request]);
    if (!call) return reply;
    return reply.then((response) => {
      call.finish(response.status, undefined, undefined, response.url);
      return response;
    }, (error) => {
      call.finish(0, preview(error), error?.name === "AbortError" && "unknown");
      throw error;
    });
  });

  const opened = new WeakMap(), XHR = XMLHttpRequest.prototype, { setRequestHeader } = XHR;
  const ENDINGS = { error: "network error", timeout: "timed out", abort: "aborted", load: undefined };
  const end = (xhr, ending) =>
    opened.get(xhr)?.call?.finish(xhr.status, ENDINGS[ending], ending === "abort" && "unknown", xhr.responseURL);
  const before = (name, work) => wrap(XHR, name, (original, xhr, given) => {
    safely(work)(xhr, ...given);
    return Reflect.apply(original, xhr, given);
  });
  before("open", (xhr, method, url) => {
    if (!opened.has(xhr)) {
      // Capturing listeners run before the page's, which then run on behalf of the request's action.
      xhr.addEventListener("readystatechange", () => xhr.readyState === 4 && xhr.status && end(xhr, "load"), true);
      for (const type in ENDINGS) xhr.addEventListener(type, () => xhr.readyState === 4 && end(xhr, type), true);
    }
    end(xhr, xhr.readyState === 4 ? "error" : "abort"); // if it is being used again
    opened.set(xhr, { method: String(method).toUpperCase(), url: String(url) });
  });
  before("setRequestHeader", (xhr, name, value) => {
    if (/^traceparent$/i.test(name)) opened.get(xhr).ownHeader = String(value);
  });
  before("send", (xhr) => {
    const state = opened.get(xhr);
    if (state.call) return;
    state.call = begin(state.method, state.url, state.ownHeader);
    if (state.call.header) setRequestHeader.call(xhr, "traceparent", state.call.header);
    queueMicrotask(() => xhr.readyState === 4 && end(xhr, "error")); // a synchronous one fails without an event
  });

  // Errors.
  const preview = safely((value, depth = 0) => {
    if (value instanceof Error) return `${value.name}: ${value.message}`;
    if (typeof value === "function") return "function";
    if (typeof value !== "object" || !value) return String(value);
    const own = depth > 1 ? [] : Object.keys(value).slice(0, 10); // no getter is called
    const shown = own.map((key) => `${key}: ${preview(Object.getOwnPropertyDescriptor(value, key).value, depth + 1)}`);
    return `{${shown.join(", ")}}`;
  });
  function thrown(error, handled, type, message, stack) {
    if (error instanceof Error) [type, message, stack] = [error.name, error.message, error.stack || stack];
    const data = { type: mask(type, 200), message: mask(message, 2000), stacktrace: stack && mask(stack, 8000) };
    record(current() || idle, "exception", data.type, { ...data, handled }, { status: "error" });
  }
  const log = (level, message, exception) =>
    record(current() || idle, "log", "console", { level, message: mask(message, 2000), exception });
  on("error", ({ target, error, message, filename, lineno, colno }) => {
    if (target === window) thrown(error, false, "Error", message, filename && `\nat ${filename}:${lineno}:${colno}`);
    else if (target.src || target.href) log("warning", `Failed to load ${target.src || target.href}`);
  });
  on("unhandledrejection", ({ reason }) => thrown(reason, false, "UnhandledRejection", preview(reason)));
  wrap(console, "error", (original, self, given) => {
    safely(() => {
      const error = given.find((value) => value instanceof Error);
      if (error) thrown(error, true);
      log("error", given.map((value) => preview(value)).join(" "), error?.name);
    })();
    return Reflect.apply(original, self, given);
  });

  const flag = safely((note) => {
    // Where a click does nothing but flag, it is the action before it that went wrong.
    const cause = scope === last && !last.busy && previous || last;
    const text = typeof note === "string" && note.slice(0, 2000) || "this went wrong";
    const data = { action: "flag", text, url: maskAddress(location.href, 2000) };
    cause.count = 0;
    return record(cause, "ui.action", `flag "${text.slice(0, 200)}"`, data, { status: "error" }).cid;
  });
  // An element with the id `crumbs` is a global too.
  if (!window.crumbs || window.crumbs instanceof Element) window.crumbs = { flag };
})();

// Crumbs in the page: <script src="http://127.0.0.1:4318/crumbs.js"></script>, before the other scripts.
(() => {
  "use strict";
  const tag = document.currentScript;
  if (!tag || window.crumbs?.flag) return;
  const { fetch: nativeFetch, setTimeout: later } = window;
  const setting = (name) => (tag.dataset[name] || "").split(/[\s,]+/).filter(Boolean);
  const safely = (work) => function (...given) { try { return work.apply(this, given); } catch { return undefined; } };
  const on = (type, listener) => addEventListener(type, safely(listener), true);
  const wrap = safely((owner, name, apply) => { owner[name] = new Proxy(owner[name], { apply }); });
  const hex = (bytes) =>
    [...crypto.getRandomValues(new Uint8Array(bytes))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  const recall = safely((key) => JSON.parse(sessionStorage.getItem(`crumbs.${key}`)));
  const remember = safely((key, value) => sessionStorage.setItem(`crumbs.${key}`, JSON.stringify(value)));
  const session = recall("session") || hex(16);
  remember("session", session);

  // Sending. An event stays queued until it is acknowledged; the server stores a repeat once.
  const QUEUED = 200, PER_BUNDLE = 500, FAREWELL_CHARACTERS = 16000;
  let queue = [], timer = 0, pause = 0, pausedUntil = 0, lost = 0;
  function record(cause, kind, name, data, fields) {
    const event = { cid: cause.cid, id: hex(8), parent: cause.id, ts: Date.now() / 1000, kind, name, data, ...fields };
    cause.count = (cause.count || 0) + 1;
    if (cause.count > PER_BUNDLE || queue.push(event) > QUEUED && queue.shift()) lost++;
    if (!timer && Date.now() >= pausedUntil) timer = later(safely(send), 100);
    return event;
  }
  function post(events, keepalive) {
    const { service, token } = tag.dataset;
    return nativeFetch(new URL("v1/browser", tag.src), {
      method: "POST", keepalive, credentials: "omit", referrerPolicy: "strict-origin",
      headers: token ? { authorization: `Bearer ${token}` } : {},
      body: JSON.stringify({ service, session, sent: Date.now() / 1000, events }),
    }).then((reply) => reply.status, () => 503);
  }
  async function send() {
    if (lost) queue.push({ cid: last.cid, id: hex(8), ts: Date.now() / 1000, kind: "gap", name: "", data: { lost } });
    lost = 0;
    const events = queue.slice(0, 50), status = events.length ? await post(events, false) : 200;
    if (status < 500) queue = queue.filter((event) => !events.includes(event));
    pause = status === 200 ? 0 : Math.min(pause * 2 || 10000, 300000);
    pausedUntil = Date.now() + pause;
    timer = !pause && queue.length ? later(safely(send), 100) : 0;
  }
  function sendBeforeLeaving() {
    let room = FAREWELL_CHARACTERS; // the page's own beacons share the browser's quota
    const events = queue.filter((event) => (room -= JSON.stringify(event).length) > 0);
    if (events.length && Date.now() >= pausedUntil) post(events, true);
  }

  // Typed values. They are kept in memory only, to be taken out of every URL, label and message.
  const typing = new Map(), typed = new Set();
  const isTyped = (field) => field.isContentEditable || field.matches("textarea, input") &&
    !/^(button|submit|reset|image|checkbox|radio|range|color|hidden)$/.test(field.type);
  function settleTyping() {
    for (const value of typing.values()) typed.add(value);
    for (const value of typed) if (typed.size > 200) typed.delete(value);
    typing.clear();
  }
  on("input", (event) => {
    const field = event.composedPath()[0], value = isTyped(field) && (field.value ?? field.innerText).trim();
    if (value) typing.set(field, value);
  });
  on("change", settleTyping);
  function mask(text, limit) {
    text = String(text).slice(0, 100000);
    for (const value of [...typed, ...typing.values()].sort((a, b) => b.length - a.length)) {
      const query = new URLSearchParams({ v: value }).toString().slice(2), url = new URL("http://h/");
      url.search = url.pathname = value;
      for (const form of new Set([value, query, safely(encodeURIComponent)(value) || value, url.search.slice(1),
        url.pathname.slice(1) || value, JSON.stringify(value).slice(1, -1)])) {
        // One to three characters turn up everywhere, so they count only as a whole value in a query.
        text = value.length > 3 ? text.replaceAll(form || value, "<typed>") : text.replace(
          /=([^&#\s]+)/g, (whole, given) => given === form ? "=<typed>" : whole);
      }
    }
    return text.slice(0, limit);
  }
  // The page before this one may have put typed values in the address.
  const pageUrl = () => mask(location.href.replace(/=[^&#]+/g, "=<typed>"), 2000);

  // Causes. Code runs on behalf of an action inside its event, its short timers and the replies to its requests.
  // What cannot be followed, such as other promises, counts as the last action's for a moment.
  const FOLLOW_MS = 1000, AFTER_REPLY_MS = 250, LONGEST_MS = 30000;
  const idle = { cid: hex(16) }, endOfTask = new MessageChannel();
  let last, previous, scope, scopes = 0;
  endOfTask.port1.onmessage = () => { if (!--scopes) scope = undefined; };
  function enter(action) {
    scope = action && Date.now() - action.began < LONGEST_MS ? action : null;
    scopes++;
    endOfTask.port2.postMessage(0);
  }
  const current = () => scope !== undefined ? scope : Date.now() < last?.until ? last : null;
  function act(action, name, data, cause) {
    const { cid, id } = record(cause || { cid: hex(16) }, "ui.action", name, { action, url: pageUrl(), ...data });
    if (cid !== last?.cid) previous = last;
    last = { cid, id, began: cause?.began || Date.now(), until: Date.now() + FOLLOW_MS };
    enter(last);
    return last;
  }
  for (const name of ["setTimeout", "setInterval"]) {
    wrap(window, name, (original, self, [callback, ...rest]) => {
      const cause = name === "setTimeout" && typeof rest[0] !== "object" && !(Number(rest[0]) > FOLLOW_MS) && current();
      return Reflect.apply(original, self, [typeof callback !== "function" ? callback : function (...given) {
        if (cause || current()) enter(cause);
        return callback.apply(this, given);
      }, ...rest]);
    });
  }

  // What people do.
  const CONTROL = "a, button, input, select, textarea, label, summary, [role=button], [role=link], [role=menuitem]";
  const ignored = (event) => event.composedPath().some((node) => node.matches?.("[data-crumbs-ignore]"));
  function describe(verb, element) {
    const attribute = (name) => element.getAttribute(name), own = element.matches(CONTROL) || !element.children.length;
    const target = element.localName + (attribute("id") ? `#${attribute("id")}` : attribute("name")
      ? `[name=${attribute("name")}]` : [...element.classList].slice(0, 2).map((name) => `.${name}`).join(""));
    const shown = element.matches("input, select, textarea")
      ? /^(submit|button|reset)$/.test(element.type) ? element.value : attribute("placeholder")
      : own && !element.isContentEditable && !element.querySelector("[contenteditable], select") && element.innerText;
    const text = mask(attribute("aria-label") || shown || attribute("alt") || "", 500).replace(/\s+/g, " ").trim();
    const data = { target: mask(target, 200), text: text.slice(0, 60) || undefined };
    return [text ? `${verb} "${data.text}"` : `${verb} ${data.target}`, data];
  }
  let clickedAt;
  on("click", (event) => {
    // A label passes its click on to its field, with the same time.
    if (ignored(event) || event.isTrusted && event.timeStamp === clickedAt) return;
    clickedAt = event.timeStamp;
    settleTyping();
    const path = event.composedPath(), element = path.find((node) => node.matches?.(CONTROL)) || path[0];
    act("click", ...describe("click", element), !event.isTrusted && current());
  });
  on("submit", (event) => {
    if (ignored(event)) return;
    settleTyping();
    const [name, data] = describe("submit", event.target);
    const fields = [...event.target.querySelectorAll("[name]")].filter(isTyped).slice(0, 50);
    data.filled = fields.filter((field) => field.value).map((field) => field.name);
    data.empty = fields.filter((field) => !field.value).map((field) => field.name);
    act("submit", name, data, scope);
  });
  let address;
  function navigated(cause) {
    if (address === (address = location.pathname + location.hash)) return;
    act("navigate", `open ${mask(address.replace(/=[^&#]+/g, "=<typed>"), 200)}`, {}, cause);
  }
  for (const name of ["pushState", "replaceState"]) {
    wrap(history, name, (...call) => {
      const result = Reflect.apply(...call);
      safely(navigated)(current());
      return result;
    });
  }
  on("popstate", () => navigated(scope));

  // A form post or a link cannot carry a header, so its cause goes in a cookie that lasts a moment.
  const traceparent = ({ cid, id }) => `00-${cid}-${id}-01`;
  const setCookie = safely((value, seconds) => {
    document.cookie = `crumbs_traceparent=${value}; path=/; max-age=${seconds}; samesite=strict`;
  });
  on("beforeunload", () => {
    const cause = current();
    if (cause) {
      setCookie(traceparent(cause), 3);
      remember("cause", cause);
    }
    sendBeforeLeaving();
  });
  on("pagehide", () => {
    for (const finish of unfinished) finish(0, "the page was left", "unknown");
    sendBeforeLeaving();
  });
  const broughtHere = recall("cause");
  remember("cause", null);
  setCookie("", 0);
  safely(navigated)(Date.now() - broughtHere?.began < LONGEST_MS && broughtHere);

  // Requests.
  const origins = [location.origin, ...setting("origins").map(safely((origin) => new URL(origin).origin))];
  const unfinished = new Set();
  const traced = (url) => origins.includes(url.origin) && !setting("skip").some((path) => url.pathname.startsWith(path));
  function begin(method, url, given) {
    if (!/^https?:$/.test(url.protocol)) return undefined;
    const action = current(), cause = action || { cid: hex(16) }, began = performance.now();
    const data = { method, url: mask(url.origin + url.pathname + url.search, 2000) };
    const name = `${method} ${data.url.split("?")[0].slice(0, 200)}`, [, cid, id] = given?.split("-") || [];
    const fields = { id: hex(8), ts: Date.now() / 1000, links: id && [{ cid, id }] };
    const finish = safely((code, error, status) => {
      if (!unfinished.delete(finish)) return;
      status ||= error || code >= 400 ? "error" : "ok";
      record(cause, "http.client", name, { ...data, status_code: code || undefined, error: error && mask(error, 500) },
        { ...fields, status, duration_ms: performance.now() - began });
      enter(action);
      if (scope) action.until = Math.max(action.until, Date.now() + AFTER_REPLY_MS);
    });
    unfinished.add(finish);
    later(() => unfinished.has(finish) && record(cause, "http.client", name, data, { ...fields, phase: "start" }), 2000);
    cause.busy = true;
    return { finish, header: !given && traced(url) && traceparent({ cid: cause.cid, id: fields.id }) };
  }
  wrap(window, "fetch", (original, self, given) => {
    const request = safely(() => new Request(...given))();
    if (!request) return Reflect.apply(original, self, given);
    const call = safely(() => begin(request.method, new URL(request.url), request.headers.get("traceparent")))();
    if (call?.header) request.headers.set("traceparent", call.header);
    let reply = Reflect.apply(original, self, [request]);
    if (call?.header && /^(GET|HEAD)$/.test(request.method)) {
      // After a redirect to another origin, our header asks for a preflight that the request did not need.
      reply = reply.catch((error) => request.signal.aborted ? Promise.reject(error) : Reflect.apply(original, self, given));
    }
    return !call ? reply : reply.then((response) => (call.finish(response.status), response), (error) => {
      call.finish(0, preview(error), error?.name === "AbortError" && "unknown");
      throw error;
    });
  });
  const opened = new WeakMap(), XHR = XMLHttpRequest.prototype, { setRequestHeader } = XHR;
  const ENDINGS = { load: [], error: ["network error"], timeout: ["timed out"], abort: ["aborted", "unknown"] };
  const before = (name, work) => wrap(XHR, name, (original, xhr, given) => {
    safely(work)(xhr, ...given);
    return Reflect.apply(original, xhr, given);
  });
  before("open", (xhr, method, url) => {
    const earlier = opened.get(xhr);
    if (earlier) earlier.call?.finish(xhr.status, ...ENDINGS[xhr.readyState === 4 ? xhr.status ? "load" : "error" : "abort"]);
    else {
      const end = (type) => opened.get(xhr).call?.finish(xhr.status, ...ENDINGS[type]);
      // Capturing listeners run before the page's, which then run on behalf of the request's action.
      xhr.addEventListener("readystatechange", () => xhr.readyState === 4 && xhr.status && end("load"), true);
      for (const type in ENDINGS) xhr.addEventListener(type, () => xhr.readyState === 4 && end(type), true);
    }
    const state = {};
    opened.set(xhr, state);
    Object.assign(state, { method: method.toUpperCase(), url: new URL(url, document.baseURI) });
  });
  before("setRequestHeader", (xhr, name, value) => { if (/^traceparent$/i.test(name)) opened.get(xhr).given = value; });
  wrap(XHR, "send", (original, xhr, given) => {
    const state = opened.get(xhr);
    safely(() => {
      if (state.call) return;
      state.call = begin(state.method, state.url, state.given);
      if (state.call.header) setRequestHeader.call(xhr, "traceparent", state.call.header);
    })();
    try {
      return Reflect.apply(original, xhr, given);
    } catch (error) { // a synchronous request fails without an event
      if (xhr.readyState === 4) state?.call?.finish(0, preview(error));
      throw error;
    }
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
    const data = { type: mask(type, 200), message: mask(message, 2000), stacktrace: stack && mask(stack, 8000), handled };
    record(current() || idle, "exception", data.type, data, { status: "error" });
  }
  const log = (level, message, exception) =>
    record(current() || idle, "log", "console", { level, message: mask(message, 2000), exception });
  on("error", (event) => {
    const { target, error, message, filename, lineno, colno } = event;
    if (target === window) thrown(error, false, "Error", message, filename && `\nat ${filename}:${lineno}:${colno}`);
    else if (target.src || target.href) log("warning", `Failed to load ${String(target.src || target.href).slice(0, 500)}`);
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

  const flag = safely((note = "this went wrong") => {
    // Where a click does nothing but flag, it is the action before it that went wrong.
    const cause = scope === last && !last.busy && previous || last, text = String(note).slice(0, 2000);
    pausedUntil = cause.count = 0;
    return record(cause, "ui.action", `flag "${text.slice(0, 200)}"`, { action: "flag", text, url: pageUrl() },
      { status: "error" }).cid;
  });
  if (!window.crumbs || window.crumbs instanceof Element) window.crumbs = { flag };
})();

// Small pieces that several pages use.

import { fill, h, svg } from "./dom.js";

const FAMILIES = new Map(
  Object.entries({
    ui: ["ui.action"],
    http: ["http.server", "http.client"],
    db: ["db.query"],
    change: ["db.row", "file.edit", "deploy"],
    error: ["exception", "gap"],
    work: ["span", "process", "test"],
    said: ["message", "note"],
    model: ["llm.call", "retrieval"],
    tool: ["tool.call", "tool.result", "decision"],
  }).flatMap(([family, kinds]) => kinds.map((kind) => [kind, family])),
);
const ICONS = {
  play: "M5 3l8 5-8 5z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  back: "M10 3.5L5.5 8l4.5 4.5",
  on: "M6 3.5L10.5 8 6 12.5",
  enlarge: "M5 6l3-3 3 3M5 10l3 3 3-3",
  link: "M7 9l2-2M7.5 4.5l1-1a2.8 2.8 0 014 4l-1 1M8.5 11.5l-1 1a2.8 2.8 0 01-4-4l1-1",
  theme: "M8 2.5a5.5 5.5 0 100 11 5.5 5.5 0 000-11v11M8 5.5h4.8M8 8h5.5M8 10.5h4.8",
  keys: "M1.5 4h13v8h-13zM5 9.5h6M4.5 6.5h.1M8 6.5h.1M11.5 6.5h.1",
};

/** The name by which the styles colour a kind of event. */
export function family(kind, status) {
  return status === "error" ? "error" : (FAMILIES.get(kind) ?? "other");
}

export function kindBadge(kind, status) {
  return h("span.kind", { "data-family": family(kind, status) }, kind);
}

export function statusBadge(status) {
  return status && h("span.status", { "data-status": status }, status);
}

export function icon(name) {
  return svg("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));
}

export function iconButton(name, label, onclick) {
  return h("button.square", { type: "button", title: label, "aria-label": label, onclick }, icon(name));
}

/** The frame of every page but a bundle's. */
export function page(title, subtitle, toolbar, body) {
  const header = h("header", h("h1", title), h("p.faint", subtitle));
  return { title, node: h("div.page", header, toolbar && h("div.toolbar", toolbar), body) };
}

export function empty(title, ...advice) {
  return h("div.empty", h("strong", title), advice.length > 0 && h("p", advice));
}

export function problem(error) {
  return h(
    "p.notice",
    { role: "alert" },
    error.message.split("`").map((part, n) => (n % 2 ? h("code", part) : part)),
  );
}

/** A node that shows what a promise gives, or why it failed. */
export function later(promise) {
  const node = h("div.later", h("p.waiting", "Reading…"));
  promise.then((content) => fill(node, content)).catch((error) => fill(node, problem(error)));
  return node;
}

/** Buttons of which one is chosen; `choose` is called with its key. */
export function tabs(label, titles, choose) {
  const buttons = Object.entries(titles).map(([key, title]) =>
    h("button", { type: "button", role: "tab", "data-key": key, onclick: () => choose(key) }, title),
  );
  const mark = (key) => buttons.forEach((button) => button.setAttribute("aria-selected", button.dataset.key === key));
  return { node: h("div.tabs", { role: "tablist", "aria-label": label }, buttons), mark };
}

/** Shows some items, and a button for as many again. */
export function inPortions(items, size, render, start = 0) {
  const rest = items.length - start - size;
  const more = ({ target }) =>
    target.replaceWith(fill(new DocumentFragment(), inPortions(items, size, render, start + size)));
  return [
    items.slice(start, start + size).map((item, place) => render(item, start + place)),
    rest > 0 && h("button.more", { type: "button", onclick: more }, `Show more (${rest.toLocaleString("en")} left)`),
  ];
}

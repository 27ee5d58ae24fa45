// Recorded values of any shape. Large ones open on demand.

import { fill, h } from "./dom.js";
import { count } from "./format.js";
import { inPortions } from "./parts.js";

const MASK = /(<(?:secret|[a-z_]+:[0-9a-f]{12})>)/;
const LONG_TEXT = 4000;
const OPEN_DEPTH = 2;

export function isMapping(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function mappings(value) {
  return Array.isArray(value) ? value.filter(isMapping) : [];
}

/** Anything as one string, for a place that expects text. */
export function asText(value) {
  return typeof value === "string" ? value : value === undefined ? "" : JSON.stringify(value);
}

export function masked(text) {
  return text
    .split(MASK)
    .map((part, place) => (place % 2 ? h("span.mask", { title: "Masked when it was recorded" }, part) : part));
}

export function block(text) {
  const node = h("pre.block", masked(text.slice(0, LONG_TEXT)));
  const rest = count(text.length - LONG_TEXT, "more character");
  if (text.length > LONG_TEXT) node.append(h("button.more", { type: "button", onclick: () => fill(node, text) }, rest));
  return node;
}

export function valueView(value, depth = 0) {
  if (typeof value === "string") {
    if (value.length > 160 || value.includes("\n")) return block(value);
    return value ? h("bdi.string", masked(value)) : h("span.literal", '""');
  }
  if (typeof value !== "object" || value === null)
    return h(value === null ? "span.literal.null" : "span.literal", String(value));
  const size = Object.keys(value).length;
  if (!size) return h("span.literal", JSON.stringify(value));
  if (
    Array.isArray(value) &&
    size <= 8 &&
    value.every((item) => asText(item).length < 30 && !(item instanceof Object))
  ) {
    return ["[", value.map((item, place) => [place > 0 && ", ", valueView(item)]), "]"];
  }
  if (depth < OPEN_DEPTH && size <= 16) return fields(value, depth + 1);
  const summary = h("summary", count(size, Array.isArray(value) ? "item" : "field"));
  const node = h("details.nested", { ontoggle: () => node.children[1] || node.append(fields(value, 1)) }, summary);
  return node;
}

export function fields(mapping, depth = 0) {
  const field = ([key, value]) => h("div.field", h("dt", key), h("dd", valueView(value, depth)));
  return h("dl.fields", inPortions(Object.entries(mapping), 100, field));
}

// The only place where nodes are made. A string always becomes a text node.

const TERMINAL_CODES = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\))|\r(?=\n)/g;
const UNSAFE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff]/g;

/** Controls and direction overrides could hide or reorder text, so they are spelled out. */
export function visible(text) {
  const escape = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return String(text).replace(TERMINAL_CODES, "").replace(UNSAFE, escape);
}

/** `h("a.chip", {href, onclick}, "text", [more])`. The properties are optional; null and false leave no trace. */
export function h(selector, ...rest) {
  return build((tag) => document.createElement(tag), selector, rest);
}

export function svg(selector, ...rest) {
  return build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), selector, rest);
}

export function fill(node, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) fragment.append(child);
    else if (child || child === 0) fragment.append(visible(child));
  }
  node.replaceChildren(fragment);
  return node;
}

function build(create, selector, rest) {
  const [tag, ...classes] = selector.split(".");
  const node = create(tag);
  const properties = rest[0]?.constructor === Object ? rest.shift() : {};
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(properties)) {
    if (value === null || value === undefined || value === false) continue;
    if (typeof value === "function") node.addEventListener(key.slice(2), value);
    // The policy forbids the style attribute, but not this.
    else if (key === "style") Object.entries(value).forEach(([name, to]) => node.style.setProperty(name, to));
    else node.setAttribute(key, value === true ? "" : visible(value));
  }
  return fill(node, rest);
}

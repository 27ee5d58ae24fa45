// Masks what a stylesheet can say of a person: its addresses, its comments and its strings.

import type { Css } from "./format";

const STRING = String.raw`"(?:[^"\\]|\\[^])*"|'(?:[^'\\]|\\[^])*'`;
const TOKENS = new RegExp(
  [
    String.raw`\\[^]`,
    String.raw`/\*[^]*?(?:\*/|$)`,
    String.raw`url\(\s*(?:${STRING}|(?:[^)\\]|\\[^])*)\s*\)`,
    String.raw`\[([\w-]+)\s*([~|^$*]?)=\s*(${STRING})`,
    String.raw`(?:font|font-family|grid|grid-template|grid-template-areas)\s*:(?:[\w\s,./%-]|"[\w\s.-]*")*`,
    STRING,
  ].join("|"),
  "gi",
);
/** rrweb marks with this where a `style` element's text nodes part. */
const SPLIT = "/* rr_split */";
const MAX_REMEMBERED = 5000;

/** Attributes with the values by which the page's stylesheets select them, as in `data-theme=dark`. */
const selected = new Set<string>();

export function isSelectedByCss(name: string, value: string): boolean {
  return selected.has(`${name}=${value}`);
}

/** Selectors and the names of fonts and grid areas stay, since the layout depends on them. */
export function maskCss(css: string): string {
  if (!/["'(]|\/\*/.test(css)) return css;
  return css.replace(TOKENS, (token, attribute?: string, operator?: string, value: string = "") => {
    if (attribute && !operator && selected.size < MAX_REMEMBERED) selected.add(`${attribute}=${value.slice(1, -1)}`);
    if (token.startsWith("/*")) return token === SPLIT ? token : "";
    if (/^url/i.test(token)) return /^url\(["']?#[\w:-]+["']?\)$/.test(token) ? token : "none";
    // Icons and punctuation stay.
    return /^["']/.test(token) ? token.replace(/\\[^]|[\p{L}\p{N}]/gu, "*") : token;
  });
}

/** It is also cut before a pseudo-class, or redaction would take `[type="password"]:focus` for a password. */
export function maskStylesheet(css: string): Css {
  return {
    css: maskCss(css)
      .replace(/\}+|[\w\]](?=:[a-z:])/g, "$&\0")
      .split("\0"),
  };
}

// Control characters and direction overrides in recorded text could hide or reorder what stands around them.

/* eslint-disable no-control-regex */

import { options } from "preact";

const TERMINAL_CODES = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\))|\r(?=\n)/g;
const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff]/g;
const TEXT_ATTRIBUTES = ["title", "aria-label"];

/** Drops terminal colours, and writes the other controls as escapes, such as `\u202e`. */
export function escapeControls(text: string): string {
  const escape = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(TERMINAL_CODES, "").replace(CONTROLS, escape);
}

/** Applies `escapeControls` to all the text that Preact renders, so that no component can forget it. */
export function showControlCharacters(): void {
  const next = options.vnode?.bind(options);
  options.vnode = (vnode) => {
    // Preact keeps the content of a text node in `props`.
    const node: { props: string | number | Record<string, unknown> } = vnode;
    if (typeof node.props === "string") {
      node.props = escapeControls(node.props);
    } else if (typeof node.props === "object" && typeof vnode.type === "string") {
      for (const name of TEXT_ATTRIBUTES) {
        const value = node.props[name];
        if (typeof value === "string") node.props[name] = escapeControls(value);
      }
    }
    next?.(vnode);
  };
}

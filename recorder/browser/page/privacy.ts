// Decides which of the page's text may leave it. Everything is masked unless the page says otherwise.

import { attempt, matches } from "../guard";
import { FieldValue } from "./format";
import type { Host } from "./host";

const UNMASK = "[data-crumbs-unmask]";
const MASK = "[data-crumbs-mask], [data-crumbs-ignore], textarea, [contenteditable]:not([contenteditable=false])";
const NEVER_SHOWN = "[type=password], [type=hidden], [type=file], [autocomplete*=password], [autocomplete*=cc-]";
const LONGEST_TEXT = 10_000;
const LONGEST_HEADING = 60;
const PASSWORD = "********";

/** Keeps the lengths of the words, and so the layout. */
export function stars(text: string): string {
  return text.slice(0, LONGEST_TEXT).replace(/\S/g, "*");
}

/** Whether an element lies in an unmasked one, and in none that is masked. */
export function isUnmasked(host: Host, element: Element | null | undefined): boolean {
  return isWithin(element, UNMASK, host.unmask) && !isWithin(element, MASK);
}

export function maskText(host: Host, text: string, element: Element | undefined): string | FieldValue {
  if (!element || !text.trim() || !isUnmasked(host, element)) return stars(text);
  const shown = host.mask(text, LONGEST_TEXT);
  const heading = headingOf(element);
  const name = heading && isUnmasked(host, heading) && host.mask(heading.textContent.trim(), LONGEST_HEADING);
  return name ? new FieldValue(name, shown) : shown;
}

/** The heading of a table's column or row, or the term of a description. */
function headingOf(element: Element): Element | undefined {
  const cell = attempt(() => element.closest("td, tbody th, dd"));
  if (!cell) return undefined;
  const columns = cell.closest("table")?.tHead?.rows[0]?.cells;
  if (columns && cell.localName !== "dd") return columns[(cell as HTMLTableCellElement).cellIndex];
  const before = cell.previousElementSibling ?? undefined;
  return matches(before, "th, dt") ? before : undefined;
}

/** A field must be unmasked by itself. While it is typed in it stays masked, as redaction cannot know half a value. */
export function maskField(host: Host, value: string, field: Element | undefined): string | FieldValue {
  if (matches(field, "[type=password]")) return value && PASSWORD;
  const isNamed = matches(field, UNMASK) || matches(field, host.unmask ?? UNMASK);
  if (!field || !value || !isNamed || matches(field, `${NEVER_SHOWN}, :focus, [data-rr-is-password]`))
    return stars(value);
  if (isWithin(field, "[data-crumbs-mask]")) return stars(value);
  return new FieldValue(field.getAttribute("name") || field.id || "value", value.slice(0, LONGEST_TEXT));
}

/** The element that holds a node, also if that is in a shadow root. */
export function parentOf(node: Node | null | undefined): Element | undefined {
  return node?.parentElement ?? (node?.parentNode as ShadowRoot | null | undefined)?.host;
}

function isWithin(element: Element | null | undefined, ...selectors: (string | undefined)[]): boolean {
  for (let at = element; at; at = outer(at)) {
    const inner = at;
    if (selectors.some((one) => one && attempt(() => Element.prototype.closest.call(inner, one)))) return true;
  }
  return false;
}

/** The host of an element's shadow root, or the frame of its document. */
function outer(element: Element): Element | null | undefined {
  const root = element.getRootNode();
  if (root === document) return undefined;
  return root.nodeType === Node.DOCUMENT_NODE
    ? (root as Document).defaultView?.frameElement
    : (root as ShadowRoot).host;
}

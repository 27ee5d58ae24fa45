// Typed values are kept in memory only, so that they can be taken out of every URL, label and message.

import { attempt, listen, matches } from "./guard";

/** How many characters of each sort of text are sent. */
export const LIMITS = { name: 200, label: 500, text: 2000, stack: 8000 };

const MAX_SPELLINGS = 500;
const MAX_CHARACTERS_SEARCHED = 100_000;
/** Shorter values turn up everywhere, so they are masked only as a whole value in a query. */
const SHORTEST_MASKED_ANYWHERE = 4;
const UNTYPED_INPUTS = ["button", "submit", "reset", "image", "checkbox", "radio", "range", "color", "hidden"];
/** Stands for a masked value until all are found, so that a typed "typed" is not found in the mask itself. */
const PLACEHOLDER = "\0";

type Field = HTMLElement & { value?: string; type?: string; name?: string };

/** The latest value of each field that was edited since the last call of `mask`. */
const edited = new Map<Field, string>();
const typedSpellings = new Set<string>();
let longestFirst: string[] = [];

export function watchTyping(): void {
  listen("input", (event) => {
    const field = event.composedPath()[0] as Field;
    const value =
      takesTyping(field) &&
      !matches(event.target ?? undefined, "crumbs-report") &&
      (field.value ?? field.innerText).trim();
    if (value) edited.set(field, value);
  });
}

export function takesTyping(field: Field): boolean {
  return field.isContentEditable || (matches(field, "textarea, input") && !UNTYPED_INPUTS.includes(field.type ?? ""));
}

export function mask(value: unknown, limit: number): string {
  rememberEdits();
  let text = String(value).slice(0, MAX_CHARACTERS_SEARCHED);
  for (const spelling of longestFirst) if (text.includes(spelling)) text = text.replaceAll(spelling, PLACEHOLDER);
  text = text.replace(/=([^&#\s]+)/g, (whole, value: string) =>
    typedSpellings.has(value) ? `=${PLACEHOLDER}` : whole,
  );
  return text.replaceAll(PLACEHOLDER, "<typed>").slice(0, limit);
}

/** Masks every value in the page's own query, because the page before it may have put typed values there. */
export function maskAddress(address: string, limit: number): string {
  return mask(address.replace(/=[^&#]+/g, "=<masked>"), limit);
}

function rememberEdits(): void {
  if (edited.size === 0) return;
  for (const spelling of [...edited.values()].flatMap(spellings)) typedSpellings.add(spelling);
  edited.clear();
  for (const oldest of typedSpellings) {
    if (typedSpellings.size <= MAX_SPELLINGS) break;
    typedSpellings.delete(oldest);
  }
  longestFirst = [...typedSpellings]
    .filter((spelling) => spelling.length >= SHORTEST_MASKED_ANYWHERE)
    .sort((a, b) => b.length - a.length);
}

/** A value as typed, and as it would stand in JSON, in a form's body, and in a URL. */
function spellings(value: string): string[] {
  const url = new URL("http://host/");
  url.search = value;
  url.pathname = value;
  return [
    value,
    JSON.stringify(value).slice(1, -1),
    new URLSearchParams({ v: value }).toString().slice("v=".length),
    attempt(() => encodeURIComponent(value)) ?? "",
    url.search.slice(1),
    url.pathname.slice(1),
  ].filter(Boolean);
}

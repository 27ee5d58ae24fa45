// Clicks, form submits, the Enter key, flags and reports.

import { actionToFlag, beginAction, currentAction, knownAction } from "./causes";
import { listen, matches } from "./guard";
import { newTraceId } from "./ids";
import { LIMITS, mask, maskAddress, takesTyping } from "./masking";
import { load, save } from "./storage";
import { onRecord, type PageEvent, record } from "./transport";

const CONTROLS = "a, button, input, select, textarea, label, summary, [role=button], [role=link], [role=menuitem]";
const MAX_FIELDS = 50;
const MAX_CLASSES = 2;
const LONGEST_CAPTION = 60;
const BUNDLES_BEFORE_REPORT = 10;

type Links = NonNullable<PageEvent["links"]>;

let latestInMemory: Links | undefined;
let lastClickTime: number | undefined;

export function recordActions(): void {
  listen("click", onClick);
  listen("submit", onSubmit);
  listen("keydown", onKeyDown);
  onRecord(rememberBundle);
}

/** Begins a failed bundle with a person's own words and links to the bundles before it, and returns its id. */
export function report(words?: unknown): string {
  const text = typeof words === "string" && words.trim() ? words.slice(0, LIMITS.text) : "this went wrong";
  const data = { action: "report", text, url: maskAddress(location.href, LIMITS.text) };
  const name = text.length > LIMITS.name ? "bug report" : `report "${text.replace(/\s+/g, " ")}"`;
  return record({ cid: newTraceId() }, { kind: "ui.action", name, data, status: "error", links: latestBundles() }).cid;
}

/** Only ids are kept, in the tab's storage, so that a report reaches back beyond the page. */
function rememberBundle({ cid, id, kind, status }: PageEvent): void {
  const known = latestBundles();
  if ((kind === "ui.action") === (status === "error") || known.some((link) => link.cid === cid)) return;
  latestInMemory = [...known, { cid, id }].slice(-BUNDLES_BEFORE_REPORT);
  save("sessionStorage", "latest", latestInMemory);
}

function latestBundles(): Links {
  const stored = latestInMemory ?? load("sessionStorage", "latest");
  return Array.isArray(stored) ? (stored as Links) : [];
}

/** Marks the last action's bundle as failed, and returns the bundle's id. */
export function flag(note?: unknown): string | undefined {
  const action = actionToFlag();
  if (!action) return undefined;
  const text = typeof note === "string" && note ? note.slice(0, LIMITS.text) : "this went wrong";
  const data = { action: "flag", text, url: maskAddress(location.href, LIMITS.text) };
  action.eventsRecorded = 0; // a flag is kept even if the bundle is full
  return record(action, { kind: "ui.action", name: `flag "${text.slice(0, LIMITS.name)}"`, data, status: "error" }).cid;
}

function onClick(event: MouseEvent): void {
  // A label passes its click on to its field, with the same time.
  if (isIgnored(event) || (event.isTrusted && event.timeStamp === lastClickTime)) return;
  lastClickTime = event.timeStamp;
  const path = event.composedPath();
  const element = (path.find((target) => matches(target, CONTROLS)) ?? path[0]) as HTMLElement;
  const { label, details } = describe(element);
  beginAction("click", `click ${label}`, details, event.isTrusted ? null : currentAction());
}

function onSubmit(event: SubmitEvent): void {
  if (isIgnored(event)) return;
  const form = event.target as HTMLFormElement;
  const { label, details } = describe(form);
  const fields = [...form.querySelectorAll<HTMLInputElement>("[name]")].filter(takesTyping).slice(0, MAX_FIELDS);
  const filled = fields.filter((field) => field.value).map((field) => field.name);
  const empty = fields.filter((field) => !field.value).map((field) => field.name);
  beginAction("submit", `submit ${label}`, { ...details, filled, empty }, knownAction());
}

/** In a form, Enter makes a submit. Elsewhere a script takes it, as in a search box or a chat. */
function onKeyDown(event: KeyboardEvent): void {
  const field = event.composedPath()[0] as HTMLInputElement;
  if (event.key !== "Enter" || event.repeat || event.isComposing || isIgnored(event)) return;
  if (!matches(field, "input") || !takesTyping(field) || field.form) return;
  const { label, details } = describe(field);
  beginAction("enter", `press Enter in ${label}`, details, event.isTrusted ? null : currentAction());
}

function isIgnored(event: Event): boolean {
  return event.composedPath().some((target) => matches(target, "[data-crumbs-ignore]"));
}

function describe(element: HTMLElement): { label: string; details: { target: string; text?: string } } {
  const shown = element.getAttribute("aria-label") || caption(element) || element.getAttribute("alt") || "";
  const text = mask(shown, LIMITS.label).replace(/\s+/g, " ").trim().slice(0, LONGEST_CAPTION);
  const target = mask(selector(element), LIMITS.name);
  return text ? { label: `"${text}"`, details: { target, text } } : { label: target, details: { target } };
}

/** What the element says on the screen, unless that may be something that the person entered. */
function caption(element: HTMLElement): string | null {
  if (matches(element, "input, select, textarea")) {
    const { type, value } = element as HTMLInputElement;
    return ["submit", "button", "reset"].includes(type) ? value : element.getAttribute("placeholder");
  }
  if (element.isContentEditable || element.querySelector("[contenteditable], select")) return null;
  return matches(element, CONTROLS) || element.children.length === 0 ? element.innerText : null;
}

export function selector(element: Element): string {
  // These are read as attributes, because a form's fields can hide its `id` and `name` properties.
  const id = element.getAttribute("id");
  const name = element.getAttribute("name");
  if (id) return `${element.localName}#${id}`;
  if (name) return `${element.localName}[name=${name}]`;
  return [element.localName, ...[...element.classList].slice(0, MAX_CLASSES)].join(".");
}

// The fragment names what is shown, as in #bundle?id=4bf92f35&e=12, so that links work in an exported file too.

import { signal } from "@preact/signals";

export type Params = Partial<Record<string, string>>;

export interface Route {
  page: string;
  params: Params;
}

/** Browsers refuse more than ten changes of the address a second. */
const REPLACE_INTERVAL_MS = 110;

/** `visit` is the id of the current entry of the browser's history. */
export const route = signal(fromAddress());

addEventListener("hashchange", () => {
  route.value = fromAddress();
});

function fromAddress(): Route & { visit: number } {
  if (typeof history.state !== "number") history.replaceState(Math.random(), "");
  const [page = "", ...query] = location.hash.slice(1).split("?");
  return { page, params: fromQuery(query.join("?")), visit: history.state as number };
}

export function fromQuery(query: string): Params {
  return Object.fromEntries(new URLSearchParams(query));
}

/** Empty values are left out. */
export function toQuery(params: Params): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(params)) {
    if (value) query.set(name, value);
  }
  return query.toString();
}

export function pick(params: Params, names: readonly string[]): Params {
  return Object.fromEntries(names.map((name) => [name, params[name]]));
}

export function href(page: string, params: Params = {}): string {
  const query = toQuery(params);
  return query ? `#${page}?${query}` : `#${page}`;
}

export function bundleHref(id: string, seq?: number | null): string {
  return href("bundle", { id, e: seq?.toString() });
}

export function navigate(page: string, params: Params): void {
  location.hash = href(page, params);
}

let replaceTimer: number | undefined;
let replacedAt = -Infinity;

/** Changes the route at once, and the address as soon as the browser allows, without a new entry in the history. */
export function replaceRoute(page: string, params: Params): void {
  route.value = { ...route.value, page, params };
  const hash = location.hash;
  const replaceAddress = () => {
    replacedAt = performance.now();
    if (location.hash === hash) history.replaceState(history.state, "", href(page, params));
  };
  clearTimeout(replaceTimer);
  const wait = replacedAt + REPLACE_INTERVAL_MS - performance.now();
  if (wait > 0) replaceTimer = setTimeout(replaceAddress, wait);
  else replaceAddress();
}

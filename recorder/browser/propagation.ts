// Decides how a request's ids reach the server, so that the request works as it would without them.
//
// A `traceparent` header makes a request to another origin ask for a preflight, which may fail. So does a redirect to
// another origin, and nothing tells a page of a redirect in advance. A path that has failed with the header therefore
// goes without it, until it answers from the page's own origin.

import { attempt } from "./guard";
import { settings } from "./settings";
import { load, save } from "./storage";

export type Carrier = "header" | "cookie" | "none";

export const REDIRECT_HINT =
  "if this path redirects to another origin, that may have refused the `traceparent` header of crumbs.js, " +
  "which `data-skip` leaves out";

const MAX_FAILED_ROUTES = 50;

/** In a sandboxed frame this is "null", and the page's own server counts as another origin. */
// eslint-disable-next-line @typescript-eslint/no-unnecessary-condition -- a page can overwrite `origin`
export const ownOrigin = window.origin ?? location.origin;

/** Used where the page has no storage. */
let failedRoutesInMemory: unknown[] = [];

export function carrierFor(url: URL): Carrier {
  const skipped = settings.skippedPaths.some((path) => url.pathname.startsWith(path)) || isPreloaded(url);
  if (url.origin === ownOrigin) return skipped || failedWithHeader(url) ? "cookie" : "header";
  return settings.origins.includes(url.origin) && !skipped ? "header" : "none";
}

export function failedWithHeader(url: URL): boolean {
  return failedRoutes().includes(routeDigest(url));
}

export function setFailedWithHeader(url: URL, failed: boolean): void {
  const digest = routeDigest(url);
  const others = failedRoutes().filter((other) => other !== digest);
  failedRoutesInMemory = failed ? [...others, digest].slice(-MAX_FAILED_ROUTES) : others;
  save("localStorage", "suspects", failedRoutesInMemory);
}

function failedRoutes(): unknown[] {
  const stored = load("localStorage", "suspects");
  return Array.isArray(stored) ? stored : failedRoutesInMemory;
}

/** Paths that differ only in their ids are one route. Only a digest is stored, because a path may be private. */
function routeDigest(url: URL): number {
  let digest = 0;
  for (const letter of url.pathname.replace(/[^/]*\d[^/]*/g, "*")) digest = (digest * 31 + letter.charCodeAt(0)) | 0;
  return digest;
}

/** The browser would not hand a preloaded reply to a request with other headers, and would ask for it again. */
function isPreloaded(url: URL): boolean {
  const links = attempt(() => [...document.querySelectorAll<HTMLLinkElement>("link[rel~=preload][as=fetch]")]);
  return links?.some((link) => link.href === url.href) ?? false;
}

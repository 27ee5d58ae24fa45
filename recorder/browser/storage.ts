// What the script keeps in the browser. A sandboxed page has no storage and no cookies, and then nothing is kept.

import { attempt } from "./guard";

type Area = "sessionStorage" | "localStorage";

/** Long enough for the request that the cookie is for. */
const COOKIE_SECONDS = 3;

export function load(area: Area, key: string): unknown {
  return attempt((): unknown => JSON.parse(window[area].getItem(`crumbs.${key}`) ?? "null"));
}

export function save(area: Area, key: string, value: unknown): void {
  attempt(() => window[area].setItem(`crumbs.${key}`, JSON.stringify(value)));
}

/** An empty value deletes the cookie. */
export function setCookie(name: string, value: string, path = "/"): void {
  attempt(() => {
    document.cookie = `crumbs_${name}=${value}; path=${path}; max-age=${value ? COOKIE_SECONDS : 0}; samesite=strict`;
    return document.cookie; // reading waits until the browser has stored it
  });
}

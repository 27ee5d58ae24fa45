// New ids, and those in a `traceparent`. They do not come from `Math.random`, which the application may have seeded.

import type Crypto from "node:crypto";
import { createRequire } from "node:module";

import { now } from "./real";
import { settings } from "./settings";

const TRACEPARENT = /^(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-[0-9a-f]{2}(-.*)?$/;
const VALID_ID = /^(?!(?:con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_-]{0,99}$/;

const pool = Buffer.alloc(4096);
let used = pool.length;
let loadedCrypto: Pick<typeof Crypto, "randomFillSync" | "createHash"> | undefined;
let ownBundle = { hour: 0, cid: "" };

/** It is slow to load, and most tools never record anything. */
function crypto() {
  if (!loadedCrypto) {
    const { randomFillSync, createHash } = createRequire(__filename)("node:crypto") as typeof Crypto;
    loadedCrypto = { randomFillSync, createHash };
  }
  return loadedCrypto;
}

function randomHex(bytes: number): string {
  if (used + bytes > pool.length) {
    crypto().randomFillSync(pool);
    used = 0;
  }
  return pool.toString("hex", used, (used += bytes));
}

/** An id that can also serve as a W3C span id. */
export function newEventId(): string {
  return randomHex(8);
}

/** An id that can also serve as a W3C trace id. */
export function newBundleId(): string {
  return randomHex(16);
}

/** The id under which the helper stores a bundle: the given one if it is valid, else its digest. */
export function bundleId(given: string): string {
  return VALID_ID.test(given) ? given : crypto().createHash("sha256").update(given).digest("hex").slice(0, 32);
}

/** The bundle for events that belong to no request or run: `$CRUMBS_BUNDLE`, else one per process and hour. */
export function processBundle(): string {
  const hour = Math.floor(now() / 3600);
  if (ownBundle.hour !== hour) ownBundle = { hour, cid: settings.environment.CRUMBS_BUNDLE || newBundleId() };
  return ownBundle.cid;
}

export function parseTraceparent(value: string): { cid: string; parent: string } | undefined {
  const [, cid, parent] = TRACEPARENT.exec(value.trim().toLowerCase()) ?? [];
  return cid && parent ? { cid, parent } : undefined;
}

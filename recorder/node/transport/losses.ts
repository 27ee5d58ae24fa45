// Counts the events that were dropped, and reports each count as a `gap` in its bundle.

import { newEventId, processBundle } from "../core/ids";
import { now, stringify } from "../core/real";
import { settings } from "../core/settings";

export interface Loss {
  cid: string;
  reason: string;
  lost: number;
}

const MAX_BUNDLES = 1000;
const losses = new Map<string, Loss>();
let total = 0;

export function countLoss({ cid, reason, lost }: Loss): void {
  total += lost;
  if (losses.size >= MAX_BUNDLES && !losses.has(cid + reason)) cid = processBundle();
  losses.set(cid + reason, { cid, reason, lost: lost + (losses.get(cid + reason)?.lost ?? 0) });
}

/** A number that grows with each loss. */
export function lossCount(): number {
  return total;
}

export function takeLosses(): Loss[] {
  const taken = [...losses.values()];
  losses.clear();
  return taken;
}

export function encodeGap({ cid, ...data }: Loss): string {
  const { service } = settings;
  return stringify({ cid, id: newEventId(), ts: now(), kind: "gap", name: "events lost", service, data });
}

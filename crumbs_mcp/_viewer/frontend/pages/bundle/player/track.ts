// What the player goes through: a bundle's events, or its steps.

import { clamp } from "../../../lib/numbers";

export interface TrackItem {
  /** Its place in the track. */
  index: number;
  /** The event that is selected when the player reaches it. */
  seq: number;
  /** Milliseconds from the start of the bundle, or null if the source has no times. */
  at: number | null;
  failed: boolean;
  edit: boolean;
  /** A step's events. */
  events?: readonly TrackItem[];
}

export type Track = readonly TrackItem[];
export type Flag = "failed" | "edit";

// A request is over before the eye sees it and an agent may wait for hours, so an item stays for a bounded time.
const SHORTEST_STAY_MS = 600;
export const LONGEST_STAY_MS = 2000;
const FRAME_MS = 40;

export function gapAfter(track: Track, index: number): number {
  const from = track[index]?.at ?? null;
  const to = track[index + 1]?.at ?? null;
  return from === null || to === null ? 0 : to - from;
}

/** Where to go next, and when. At a high speed, the items that would not last a frame are passed over. */
export function nextFrame(track: Track, from: number, speed: number): { index: number; delay: number } {
  let index = from;
  let delay = 0;
  while (delay < FRAME_MS && index < track.length - 1) {
    delay += clamp(gapAfter(track, index), SHORTEST_STAY_MS, LONGEST_STAY_MS) / speed;
    index++;
  }
  return { index, delay };
}

/** The search wraps around, so that the only failure is found from anywhere. */
export function nextFlagged(track: Track, from: number, flag: Flag): TrackItem | undefined {
  return aimed(track.find((item) => item.index > from && item[flag]) ?? track.find((item) => item[flag]), flag);
}

export function previousFlagged(track: Track, from: number, flag: Flag): TrackItem | undefined {
  return aimed(track.findLast((item) => item.index < from && item[flag]) ?? track.findLast((item) => item[flag]), flag);
}

/** A step can hold both an edit and a failure, so the event to select is the one that was looked for. */
function aimed(item: TrackItem | undefined, flag: Flag): TrackItem | undefined {
  return item && { ...item, seq: item.events?.find((event) => event[flag])?.seq ?? item.seq };
}

/** How far along the track an item is, from 0 to 1. */
export function progress(track: Track, index: number): number {
  return index / Math.max(1, track.length - 1);
}

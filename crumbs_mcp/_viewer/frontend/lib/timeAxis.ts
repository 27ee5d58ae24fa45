// A time axis on which the periods when nothing happened are folded to a sliver.

import { clamp, sum } from "./numbers";

export interface Period {
  start: number;
  end: number;
}

/** An idle period, with its place on the axis. */
export interface Fold extends Period {
  left: number;
  width: number;
}

/** Places on the axis are shares of its width, from 0 to 1. */
export interface TimeAxis {
  placeOf: (time: number) => number;
  /** Within a fold, the time at which the fold ends. */
  timeAt: (place: number) => number;
  folds: Fold[];
}

/** The width of one fold at most, and of all together, as shares of the busy time. */
const WIDEST_FOLD = 0.04;
const ALL_FOLDS = 0.5;

export function foldedAxis(busy: Period[], shortestFold: number): TimeAxis {
  const periods = merge(busy, shortestFold);
  const busyTime = sum(periods.map(({ start, end }) => end - start)) || 1;
  const foldWidth = busyTime * Math.min(WIDEST_FOLD, ALL_FOLDS / periods.length);

  let right = -foldWidth;
  const segments = periods.map(({ start, end }) => {
    const left = right + foldWidth;
    right = left + end - start;
    return { start, end, left, right };
  });
  const width = right > 0 ? right : 1;

  return {
    placeOf(time) {
      const segment = lastStartedBy(segments, time);
      return segment ? (segment.left + clamp(time, segment.start, segment.end) - segment.start) / width : 0;
    },
    timeAt(place) {
      const segment = segments.find(({ right }) => right >= place * width) ?? segments.at(-1);
      return segment ? segment.start + Math.max(0, place * width - segment.left) : 0;
    },
    folds: segments.flatMap(({ end, right }, index) => {
      const next = segments[index + 1];
      return next ? { start: end, end: next.start, left: right / width, width: foldWidth / width } : [];
    }),
  };
}

/** Sorts the periods, and joins those that are less than `gap` apart. */
function merge(periods: Period[], gap: number): Period[] {
  const merged: Period[] = [];
  for (const { start, end } of periods.toSorted((a, b) => a.start - b.start)) {
    const last = merged.at(-1);
    if (last && start - last.end < gap) last.end = Math.max(last.end, end);
    else merged.push({ start, end });
  }
  return merged;
}

/** A binary search, since a bundle can have 100,000 periods. */
function lastStartedBy<P extends Period>(sorted: P[], time: number): P | undefined {
  let [low, high] = [0, sorted.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if ((sorted[middle]?.start ?? Infinity) <= time) low = middle;
    else high = middle - 1;
  }
  return sorted[low];
}

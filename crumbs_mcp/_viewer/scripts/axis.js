// A time axis on which the stretches where nothing happened are folded to a sliver.

/** `busy` has the [start, end] of all work. Gives `at(time)`, a share of the width, and the `folds`. */
export function foldedAxis(busy, patience) {
  const stretches = [];
  for (const [start, end] of busy.toSorted((one, other) => one[0] - other[0])) {
    const last = stretches.at(-1);
    if (last && start - last.end < patience) last.end = Math.max(last.end, end);
    else stretches.push({ start, end });
  }
  if (!stretches.length) stretches.push({ start: 0, end: 0 });
  const active = stretches.reduce((sum, { start, end }) => sum + end - start, 0) || 1;
  const sliver = active * Math.min(0.04, 0.5 / stretches.length);
  let width = -sliver;
  for (const stretch of stretches) {
    stretch.from = width + sliver;
    width = stretch.from + stretch.end - stretch.start;
  }
  width ||= 1;

  function at(time) {
    let [low, high] = [0, stretches.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (stretches[middle].start <= time) low = middle;
      else high = middle - 1;
    }
    const { start, end, from } = stretches[low];
    return (from + Math.max(0, Math.min(time, end) - start)) / width;
  }

  /** The time at a share of the width; within a fold, the time at which it ends. */
  function timeAt(share) {
    const { start, from } = stretches.find((s) => s.from + s.end - s.start >= share * width) ?? stretches.at(-1);
    return start + Math.max(0, share * width - from);
  }

  const folds = stretches.slice(1).map((stretch, before) => ({
    left: (stretch.from - sliver) / width,
    width: sliver / width,
    start: stretches[before].end,
    end: stretch.start,
  }));
  return { at, timeAt, folds };
}

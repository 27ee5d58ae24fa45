// A service that calls forty others would have them all in one column, which is too tall to read.

import type { Plan } from "./plan";

const FULLEST_COLUMN = 18;
const FULLEST_PART = 14;

/**
 * Given the nodes of each column, returns a new column for each node, or nothing if none is too full. A full column is
 * dealt out over several. What only one of its nodes calls, such as a database of its own, stays next to that node.
 */
export function spread(columns: string[][], lines: Plan["lines"]): Map<string, number> | undefined {
  if (columns.every((column) => column.length <= FULLEST_COLUMN)) return undefined;
  const ends = lines.flatMap((line) => [line.caller, line.callee]);
  const toLeaves = lines.filter(({ callee }) => ends.indexOf(callee) === ends.lastIndexOf(callee));
  const places = new Map<string, number>();
  let first = 0;
  for (const column of columns) {
    const ids = column.filter((id) => !places.has(id));
    const parts = ids.length > FULLEST_COLUMN ? Math.ceil(ids.length / FULLEST_PART) : Math.min(1, ids.length);
    const followers = parts > 1 ? toLeaves.filter((line) => ids.includes(line.caller)) : [];
    const step = followers.length > FULLEST_PART ? 2 : 1;
    for (const [n, id] of ids.entries()) places.set(id, first + step * (n % parts));
    if (step === 2) for (const { caller, callee } of followers) places.set(callee, (places.get(caller) ?? 0) + 1);
    first += step * parts;
  }
  return places;
}

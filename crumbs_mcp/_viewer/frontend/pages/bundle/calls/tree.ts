// The call tree as its list holds it.

import type { CallDetail, CallTree, FunctionPlace, RunTree, WordedSuspect } from "../../../api/answers";

/** A tree of up to this many rows begins with all of them open. */
const SMALL_TREE = 60;

interface Row {
  /** Its place among all rows, by which the address names it. */
  index: number;
  depth: number;
  parent: TreeRow | undefined;
  hasChildren: boolean;
  run: RunTree;
}

export interface CallRow extends Row {
  place: FunctionPlace;
  mark: RunTree["rows"][number][2];
  pieces: string[];
  /** Its rank among the suspects, from 1. It is 0 for any other function. */
  suspect: number;
  /** The call that a suspect's reason is about, if it is one of this row's. */
  suspectCall: CallDetail | undefined;
}

/** A row without a function is the heading of a request, task or test. */
export type TreeRow = CallRow | (Row & { place?: undefined });

export function toRows({ functions, runs }: CallTree, suspects: WordedSuspect[]): TreeRow[] {
  const places = new Map(functions.map((place) => [place.id, place]));
  const rows: TreeRow[] = [];
  for (const run of runs) {
    const heading = { index: rows.length, depth: 0, parent: undefined, hasChildren: true, run };
    const path: TreeRow[] = [heading];
    rows.push(heading);
    const suspectCalls = new Map(run.suspect_calls);
    for (const [number, [id, depth, mark, pieces]] of run.rows.entries()) {
      const place = places.get(id);
      const parent = path[depth];
      if (!place || !parent) continue;
      const suspect = suspects.findIndex((one) => liesIn(one, place)) + 1;
      const row = {
        index: rows.length,
        depth: depth + 1,
        parent,
        hasChildren: false,
        run,
        place,
        mark,
        pieces,
        suspect,
        suspectCall: suspectCalls.get(number),
      };
      parent.hasChildren = true;
      path[depth + 1] = row;
      rows.push(row);
    }
  }
  return rows;
}

function liesIn(suspect: WordedSuspect, place: FunctionPlace): boolean {
  const sameName = suspect.file === place.file && suspect.function === place.function;
  return sameName && place.line <= suspect.line && suspect.line <= place.end_line;
}

/** The row that a suspect's reason is about. Else its last, the nearest to the outcome, in a failed run if it has one. */
export function rowOfSuspect(rows: TreeRow[], rank: number): TreeRow | undefined {
  const found = rows.filter((row) => row.place && row.suspect === rank);
  return found.find((row) => row.place && row.suspectCall) ?? found.findLast((row) => row.run.failed) ?? found.at(-1);
}

export function ancestors(row: TreeRow | undefined): TreeRow[] {
  const found = [];
  for (let above = row?.parent; above; above = above.parent) found.push(above);
  return found;
}

/** The indexes of the headings, and of the ways to the suspects and to the exceptions that left the project's code. */
export function openAtFirst(rows: TreeRow[]): Set<number> {
  if (rows.length <= SMALL_TREE) return new Set(rows.keys());
  const failures = rows.filter((row) => row.place && row.mark === "failure");
  const ranks = new Set(rows.flatMap((row) => (row.place && row.suspect ? row.suspect : [])));
  const ends = [...failures, ...[...ranks].map((rank) => rowOfSuspect(rows, rank))];
  return new Set([...rows.filter((row) => !row.place), ...ends.flatMap(ancestors)].map((row) => row.index));
}

export function visibleRows(rows: TreeRow[], open: Set<number>): TreeRow[] {
  const visible = new Set<TreeRow>();
  for (const row of rows) {
    if (!row.parent || (visible.has(row.parent) && open.has(row.parent.index))) visible.add(row);
  }
  return [...visible];
}

// Where each run's bar lies in its lane. Horizontal measures are shares of the lane's width.

import type { ImportedRun } from "../../api/answers";
import { dateAndTime, HOUR } from "../../lib/format";
import { foldedAxis } from "../../lib/timeAxis";

const SHORTEST_BAR = 0.012;
const WIDE = { labelWidth: 0.2, tickSpacing: 0.125 };
const NARROW = { labelWidth: 0.55, tickSpacing: 0.25 };
/** The part of a label that must fit behind the newest bar. */
const LAST_LABEL = 0.8;

/** A run, and the runs of its subagents. */
export interface Team {
  lead: ImportedRun;
  subagents: ImportedRun[];
}

export interface Scale {
  placeOf: (time: number) => number;
  timeAt: (place: number) => number;
  /** The place at which the newest run ends. */
  end: number;
  labelWidth: number;
  tickSpacing: number;
}

export interface Bar {
  run: ImportedRun;
  row: number;
  left: number;
  width: number;
  /** Where the bar's label ends. */
  right: number;
}

export function scaleFor(runs: ImportedRun[], isNarrow: boolean): Scale {
  const periods = runs.map(({ bundle }) => ({ start: bundle.started, end: bundle.ended }));
  const axis = foldedAxis(periods, HOUR);
  const room = isNarrow ? NARROW : WIDE;
  const end = 1 - SHORTEST_BAR - LAST_LABEL * room.labelWidth;
  return { placeOf: (time) => axis.placeOf(time) * end, timeAt: (place) => axis.timeAt(place / end), end, ...room };
}

/** Times are to the minute, or to the second if minutes would repeat. A tick that still repeats is left out. */
export function ticksOf({ end, tickSpacing, timeAt }: Scale) {
  const places = Array.from({ length: Math.ceil(end / tickSpacing) }, (_, index) => index * tickSpacing);
  const distinct = (length: number) =>
    places
      .map((place) => {
        const [date, time] = dateAndTime(timeAt(place));
        return { place, date, time: time.slice(0, length) };
      })
      .filter(({ date, time }, index, all) => date !== all[index - 1]?.date || time !== all[index - 1]?.time);
  const [byMinute, bySecond] = [distinct("00:00".length), distinct("00:00:00".length)];
  return bySecond.length > byMinute.length ? bySecond : byMinute;
}

/** The newest team comes first. A subagent whose parent is not among the runs stands alone. */
export function teamsOf(runs: ImportedRun[]): Team[] {
  const teams = runs.filter((run) => !run.subagent).map((lead): Team => ({ lead, subagents: [] }));
  const bySession = Map.groupBy(teams, ({ lead }) => lead.bundle.session);
  bySession.delete(null);
  for (const run of runs.filter(({ subagent }) => subagent)) {
    const candidates = bySession.get(run.bundle.session) ?? [];
    const team = candidates.findLast(({ lead }) => lead.bundle.started <= run.bundle.started) ?? candidates[0];
    if (team) team.subagents.push(run);
    else teams.push({ lead: run, subagents: [] });
  }
  return teams.sort((a, b) => a.lead.bundle.started - b.lead.bundle.started).reverse();
}

/** Puts each team, from the oldest on, in the first rows that are free for its bars and their labels. */
export function arrange(teams: Team[], scale: Scale): Bar[] {
  const rowEnds: number[] = [];
  return teams.toReversed().flatMap((team) => {
    const bars = arrangeTeam(team, scale);
    const height = Math.max(...bars.map(({ row }) => row)) + 1;
    const top = firstFreeRow(rowEnds, Math.min(...bars.map(({ left }) => left)), height);
    const right = Math.max(...bars.map(({ right }) => right));
    for (let row = top; row < top + height; row++) rowEnds[row] = right;
    return bars.map((bar) => ({ ...bar, row: top + bar.row }));
  });
}

/** The lead has the first row to itself, and its subagents share the rows below. */
function arrangeTeam({ lead, subagents }: Team, scale: Scale): Bar[] {
  const rowEnds = [Infinity];
  const below = subagents.map((run) => {
    const bar = barOf(run, scale);
    const row = firstFreeRow(rowEnds, bar.left, 1);
    rowEnds[row] = bar.right;
    return { ...bar, row };
  });
  return [barOf(lead, scale), ...below];
}

function barOf(run: ImportedRun, scale: Scale): Bar {
  const left = scale.placeOf(run.bundle.started);
  const width = Math.max(SHORTEST_BAR, scale.placeOf(run.bundle.ended) - left);
  return { run, row: 0, left, width, right: Math.min(1, left + width + scale.labelWidth) };
}

function firstFreeRow(rowEnds: number[], left: number, height: number): number {
  let row = 0;
  while (rowEnds.slice(row, row + height).some((end) => end > left)) row++;
  return row;
}

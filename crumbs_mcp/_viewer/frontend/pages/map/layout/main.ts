// map-layout.js, which is loaded only for the map. dagre chooses the columns and the order within each. They are then
// pressed together, since its drawing is mostly empty, and a line bends only between columns, where no node is.

import { type EdgeLabel, Graph, type GraphLabel, layout, type NodeLabel } from "@dagrejs/dagre";

import { sum } from "../../../lib/numbers";
import type { Box, Layout, Plan, Point } from "./plan";
import { spread } from "./spread";

/** Beyond so many calls, the search for the shortest lines takes seconds. */
const MANY_CALLS = 400;
const [COLUMN_GAP, WIDEST_COLUMN_GAP, ROW_GAP] = [54, 160, 7];
/** The height of a laptop's frame, as a share of its width. */
const SHAPE = 0.56;
/** A flat drawing that is wider than this, such as a long chain, is wrapped like text. */
const [WRAPPED_FROM, BAND_GAP] = [2200, 50];

/** A node, or the place where a line crosses a column. `top` is that of its band. */
type Slot = Box & { top: number };

function layered({ boxes, lines }: Plan, columns?: Map<string, number>) {
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>();
  const ranker = lines.length > MANY_CALLS ? "tight-tree" : "network-simplex";
  graph.setGraph({ rankdir: "LR", nodesep: 20, edgesep: 10, acyclicer: "greedy", ranker });
  for (const { id, width, height } of boxes) graph.setNode(id, { width, height });
  for (const { caller, callee } of lines) {
    const distance = Math.abs((columns?.get(callee) ?? 0) - (columns?.get(caller) ?? 0));
    graph.setEdge(caller, callee, { minlen: Math.max(1, distance) });
  }
  layout(graph);
  return graph;
}

export function arrange(plan: Plan): Layout {
  const { boxes, lines } = plan;
  let graph = layered(plan);
  const xs = [...new Set(boxes.map(({ id }) => graph.node(id).x ?? 0))].sort((a, b) => a - b);
  const idsAt = (x: number) => boxes.map(({ id }) => id).filter((id) => graph.node(id).x === x);
  const wider = lines.length > MANY_CALLS ? undefined : spread(xs.map(idsAt), lines);
  if (wider) graph = layered(plan, wider);

  const columns = new Map<number, Slot[]>();
  function place({ x = 0, y = 0 }: Partial<Point>, width = 0, height = 0): Slot {
    const box = { x, y: y - height / 2, width, height, top: 0 };
    columns.set(Math.round(x), [...(columns.get(Math.round(x)) ?? []), box]);
    return box;
  }
  const placed = new Map(boxes.map(({ id, width, height }) => [id, place(graph.node(id), width, height)]));
  // A line has a point at each end, in each column that it crosses, and in each gap.
  const crossings = lines.map(({ caller, callee }) =>
    (graph.edge(caller, callee).points ?? []).slice(2, -2).flatMap((point, n) => (n % 2 ? [] : [place(point)])),
  );
  const inOrder = [...columns].sort(([a], [b]) => a - b).map(([, column]) => column.sort((a, b) => a.y - b.y));
  const size = pack(inOrder, graph.graph().height ?? 1);
  const paths = lines.map(({ id, caller, callee }, n): [string, string] => {
    const [from, to] = [placed.get(caller), placed.get(callee)];
    return [id, from && to ? pathOf(from, crossings[n] ?? [], to) : ""];
  });
  return { ...size, boxes: placed, lines: new Map(paths) };
}

/** Gives all in a column one width, and brings the drawing as near to `SHAPE` as its fullest column allows. */
function pack(columns: Slot[][], looseHeight: number) {
  const widths = columns.map((column) => Math.max(...column.map((box) => box.width)));
  const needed = Math.max(...columns.map((column) => sum(column.map((box) => box.height + ROW_GAP)) - ROW_GAP));
  const gaps = columns.length - 1;
  const gap = Math.max(COLUMN_GAP, Math.min(WIDEST_COLUMN_GAP, (needed / SHAPE - sum(widths)) / gaps));
  const width = sum(widths) + gap * gaps;
  const bands = width > WRAPPED_FROM ? Math.max(1, Math.floor(Math.sqrt((width * SHAPE) / (needed + BAND_GAP)))) : 1;
  const height = bands > 1 ? needed : Math.max(needed, Math.min(looseHeight, width * SHAPE));
  let [x, top, right] = [0, 0, 0];
  for (const [n, column] of columns.entries()) {
    if (x > width / bands) [x, top] = [0, top + height + BAND_GAP];
    let free = 0;
    for (const box of column) {
      const wanted = ((box.y + box.height / 2) * height) / looseHeight - box.height / 2;
      Object.assign(box, { x, width: widths[n], y: Math.max(free, wanted) });
      free = box.y + box.height + ROW_GAP;
    }
    free = height;
    for (const box of column.toReversed()) {
      box.y = Math.min(box.y, free - box.height);
      free = box.y - ROW_GAP;
    }
    for (const box of column) Object.assign(box, { y: box.y + top, top });
    right = Math.max(right, x + (widths[n] ?? 0));
    x += (widths[n] ?? 0) + gap;
  }
  return { width: right, height: top + height };
}

/** A call that goes back is drawn a little lower, so that it does not hide the one that goes forth. */
function pathOf(from: Slot, crossings: Slot[], to: Slot): string {
  const forward = to.top === from.top ? to.x > from.x : to.top > from.top;
  const side = (box: Box, right: boolean) => ({
    x: box.x + (right ? box.width : 0),
    y: box.y + box.height * (forward ? 0.5 : 0.75),
  });
  let last = side(from, forward);
  let path = `M${last.x} ${last.y}`;
  let band = from.top;
  for (const box of [...crossings, to]) {
    const next = side(box, !forward);
    const middle = (last.x + next.x) / 2;
    const [out, between] = [forward ? 14 : -14, Math.max(band, box.top) - BAND_GAP / 2];
    path +=
      box.top === band
        ? `C${middle} ${last.y} ${middle} ${next.y} ${next.x} ${next.y}`
        : `h${out}V${between}H${next.x - out}V${next.y}H${next.x}`;
    band = box.top;
    last = side(box, forward);
    if (box !== to) path += `H${last.x}`;
  }
  return path;
}

// map-layout.js, which is loaded only for the map. dagre chooses the columns and the order within each. They are then
// pressed together, since its drawing is mostly empty, and a line bends only between columns, where no node is.

import { type EdgeLabel, Graph, type GraphLabel, layout, type NodeLabel } from "@dagrejs/dagre";

import { sum } from "../../../lib/numbers";
import type { Box, Layout, Plan, Point } from "./plan";

/** Beyond so many calls, the search for the shortest lines takes seconds. */
const MANY_CALLS = 400;
const [COLUMN_GAP, WIDEST_COLUMN_GAP, ROW_GAP] = [54, 160, 7];
/** The height of a laptop's frame, as a share of its width. */
const SHAPE = 0.56;

export function arrange({ boxes, lines }: Plan): Layout {
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>();
  const ranker = lines.length > MANY_CALLS ? "tight-tree" : "network-simplex";
  graph.setGraph({ rankdir: "LR", nodesep: 20, edgesep: 10, acyclicer: "greedy", ranker });
  for (const { id, width, height } of boxes) graph.setNode(id, { width, height });
  for (const { caller, callee } of lines) graph.setEdge(caller, callee, {});
  layout(graph);

  const columns = new Map<number, Box[]>();
  function place({ x = 0, y = 0 }: Partial<Point>, width = 0, height = 0): Box {
    const box = { x, y: y - height / 2, width, height };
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
function pack(columns: Box[][], looseHeight: number) {
  const widths = columns.map((column) => Math.max(...column.map((box) => box.width)));
  const needed = Math.max(...columns.map((column) => sum(column.map((box) => box.height + ROW_GAP)) - ROW_GAP));
  const gaps = columns.length - 1;
  const gap = Math.max(COLUMN_GAP, Math.min(WIDEST_COLUMN_GAP, (needed / SHAPE - sum(widths)) / gaps));
  const width = sum(widths) + gap * gaps;
  const height = Math.max(needed, Math.min(looseHeight, width * SHAPE));
  let x = 0;
  for (const [n, column] of columns.entries()) {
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
    x += (widths[n] ?? 0) + gap;
  }
  return { width, height };
}

/** A call that goes back is drawn a little lower, so that it does not hide the one that goes forth. */
function pathOf(from: Box, crossings: Box[], to: Box): string {
  const forward = to.x > from.x;
  const side = (box: Box, right: boolean) => ({
    x: box.x + (right ? box.width : 0),
    y: box.y + box.height * (forward ? 0.5 : 0.75),
  });
  let last = side(from, forward);
  let path = `M${last.x} ${last.y}`;
  for (const box of [...crossings, to]) {
    const next = side(box, !forward);
    const middle = (last.x + next.x) / 2;
    path += `C${middle} ${last.y} ${middle} ${next.y} ${next.x} ${next.y}`;
    last = side(box, forward);
    if (box !== to) path += `H${last.x}`;
  }
  return path;
}

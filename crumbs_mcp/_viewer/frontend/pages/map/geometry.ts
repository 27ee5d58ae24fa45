// Where the nodes and the lines go.

import type { MapCall, MapNode } from "../../api/answers";
import { clamp } from "../../lib/numbers";
import type { Arrange, Layout, Plan } from "./layout/plan";
import { detailOf, titleOf } from "./parts";

const NODE = { height: 38, narrowest: 88, widest: 216, padding: 36, badge: 42 };
/** The gap between the nodes that have no calls, which stand in rows below the others. */
const GAP = 12;

export async function loadLayout(): Promise<Arrange> {
  const script = (await import(new URL("map-layout.js", location.href).href)) as { arrange: Arrange };
  return script.arrange;
}

/** A service's calls to itself get no line. */
export function planOf(nodes: MapNode[], calls: MapCall[]): Plan {
  const pen = document.createElement("canvas").getContext("2d");
  const family = getComputedStyle(document.body).fontFamily;
  const measure = (text: string, font: string) => {
    if (pen) pen.font = `${font} ${family}`;
    return pen?.measureText(text.slice(0, 80)).width ?? NODE.widest;
  };
  const widthOf = (node: MapNode) => {
    const second = measure(detailOf(node), "11px") + (node.failed ? NODE.badge : 0);
    const needed = Math.max(measure(titleOf(node), "600 15px"), Math.min(second, 130)) + NODE.padding;
    return clamp(Math.ceil(needed / 8) * 8, NODE.narrowest, NODE.widest);
  };
  return {
    boxes: nodes.map((node) => ({ id: node.id, width: widthOf(node), height: NODE.height })),
    lines: calls
      .filter((call) => call.caller !== call.callee)
      .map(({ id, caller, callee }) => ({ id, caller, callee })),
  };
}

export function layOut({ boxes, lines }: Plan, arrange: Arrange): Layout {
  const connected = new Set(lines.flatMap((line) => [line.caller, line.callee]));
  const layout: Layout = lines.length
    ? arrange({ boxes: boxes.filter((box) => connected.has(box.id)), lines })
    : { width: 0, height: 0, boxes: new Map(), lines: new Map() };
  const alone = boxes.filter((box) => !connected.has(box.id));
  const room = Math.max(layout.width, 3 * NODE.widest, 0.6 * NODE.widest * Math.sqrt(alone.length));
  let [x, y] = [0, lines.length ? layout.height + 3 * GAP : 0];
  for (const { id, width, height } of alone) {
    if (x + width > room) [x, y] = [0, y + height + GAP];
    layout.boxes.set(id, { x, y, width, height });
    layout.width = Math.max(layout.width, x + width);
    layout.height = y + height;
    x += width + GAP;
  }
  return layout;
}

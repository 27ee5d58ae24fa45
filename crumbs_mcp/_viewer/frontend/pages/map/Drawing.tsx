import { useMemo, useState } from "preact/hooks";

import type { MapCall, MapNode } from "../../api/answers";
import { ago, DAY } from "../../lib/format";
import { useKeys } from "../../lib/useKeys";
import { layOut, planOf } from "./geometry";
import type { Arrange, Box, Layout, Plan } from "./layout/plan";
import { Failures, Shape } from "./Marks";
import { detailOf, KINDS, type Part, tally, titleOf } from "./parts";
import { useViewport } from "./useViewport";

const [ZOOM_STEP, PAN_STEP] = [1.3, 80];

interface Props {
  nodes: MapNode[];
  calls: MapCall[];
  arrange: Arrange;
  /** What is drawn, so that each choice keeps its own zoom. */
  name: string;
  selected: Part | undefined;
  /** The nodes that stand out, if only some do. */
  bright: Set<string> | undefined;
  onSelect: (id?: string) => void;
  onFocusOn: (id: string) => void;
}

export function Drawing({ nodes, calls, arrange, name, selected, bright, onSelect, onFocusOn }: Props) {
  // Counts change all the time, and the layout only with its plan.
  const plan = useMemo(() => JSON.stringify(planOf(nodes, calls)), [nodes, calls]);
  const layout = useMemo(() => layOut(JSON.parse(plan) as Plan, arrange), [plan, arrange]);
  const { frame, view, handlers, zoom, pan, reveal, fit } = useViewport(layout, name);
  const [pointed, setPointed] = useState<string>();
  const zoomIn = () => zoom(ZOOM_STEP);
  const zoomOut = () => zoom(1 / ZOOM_STEP);
  useKeys({
    "+": zoomIn,
    "=": zoomIn,
    "-": zoomOut,
    "0": fit,
    ArrowLeft: () => pan(PAN_STEP, 0),
    ArrowRight: () => pan(-PAN_STEP, 0),
    ArrowUp: () => pan(0, PAN_STEP),
    ArrowDown: () => pan(0, -PAN_STEP),
  });

  const placed = nodes
    .flatMap((node) => {
      const box = layout.boxes.get(node.id);
      return box ? [{ node, box }] : [];
    })
    .sort((a, b) => a.box.x + a.box.width / 2 - (b.box.x + b.box.width / 2) || a.box.y - b.box.y);

  return (
    <div class="drawing">
      <div class="viewport" ref={frame} role="group" aria-label="Map" {...handlers} onClick={() => onSelect()}>
        <div class="sheet" style={{ transform: `translate(${view.x}px, ${view.y}px) scale(${view.scale})` }}>
          <Lines {...{ nodes, calls, layout, selected, bright, pointed, onSelect }} />
          {placed.map(({ node, box }) => (
            <NodeButton
              key={node.id}
              {...{ node, box, onSelect, onFocusOn }}
              isSelected={node.id === selected?.id}
              isDim={bright ? !bright.has(node.id) : false}
              onPoint={setPointed}
              onReach={() => reveal(box)}
            />
          ))}
        </div>
      </div>
      <div class="zoom">
        <button type="button" aria-label="Zoom out" onClick={zoomOut}>
          −
        </button>
        <button type="button" aria-label="Zoom in" onClick={zoomIn}>
          +
        </button>
        <button type="button" onClick={fit}>
          Fit
        </button>
      </div>
    </div>
  );
}

type LinesProps = Pick<Props, "nodes" | "calls" | "selected" | "bright" | "onSelect"> & {
  layout: Layout;
  pointed: string | undefined;
};

/** The keyboard reaches a call through the panel of either of its nodes. */
function Lines({ nodes, calls, layout, selected, bright, pointed, onSelect }: LinesProps) {
  const titles = new Map(nodes.map((node) => [node.id, titleOf(node)]));
  const touches = (call: MapCall, id?: string) => [call.id, call.caller, call.callee].some((one) => one === id);
  const stateOf = (call: MapCall) => {
    if (touches(call, selected?.id) || touches(call, pointed)) return "strong";
    return bright && (selected?.node || !bright.has(call.caller) || !bright.has(call.callee)) ? "dim" : "plain";
  };
  return (
    <svg class="arrows" width={layout.width} height={layout.height} aria-hidden="true">
      {["plain", "failed"].map((kind) => (
        <marker id={`arrow-${kind}`} viewBox="0 0 8 8" refX="8" refY="4" orient="auto" {...ARROW_SIZE}>
          <path d="M0 0l8 4-8 4z" />
        </marker>
      ))}
      {calls
        .toSorted((a, b) => a.failed - b.failed)
        .map((call) => {
          const path = layout.lines.get(call.id);
          if (!path) return null;
          const name = `${titles.get(call.caller)} → ${titles.get(call.callee)}`;
          return (
            <g
              key={call.id}
              class={call.failed ? "arrow failed" : "arrow"}
              data-state={stateOf(call)}
              onClick={(event) => {
                event.stopPropagation();
                onSelect(call.id);
              }}
            >
              <title>{`${name}: ${tally(call)}`}</title>
              <path class="reach" d={path} />
              <path d={path} marker-end={`url(#arrow-${call.failed ? "failed" : "plain"})`} />
            </g>
          );
        })}
    </svg>
  );
}

const ARROW_SIZE = { markerUnits: "userSpaceOnUse", markerWidth: 8, markerHeight: 8 } as const;

type NodeProps = Pick<Props, "onSelect" | "onFocusOn"> & {
  node: MapNode;
  box: Box;
  isSelected: boolean;
  isDim: boolean;
  onPoint: (id?: string) => void;
  onReach: () => void;
};

function NodeButton({ node, box, isSelected, isDim, onSelect, onFocusOn, onPoint, onReach }: NodeProps) {
  const deployed = node.deploy?.time;
  const about = `${node.name || titleOf(node)}, ${KINDS[node.kind]}: ${tally(node)}`;
  return (
    <button
      type="button"
      class={node.failed ? "node failed" : "node"}
      data-kind={node.kind}
      data-dim={isDim}
      aria-pressed={isSelected}
      aria-label={about}
      title={deployed ? `${about}. Deployed ${ago(deployed)}` : about}
      style={{ left: `${box.x}px`, top: `${box.y}px`, width: `${box.width}px`, height: `${box.height}px` }}
      onClick={(event) => {
        event.stopPropagation();
        onSelect(node.id);
      }}
      onDblClick={() => onFocusOn(node.id)}
      onPointerEnter={() => onPoint(node.id)}
      onPointerLeave={() => onPoint()}
      onFocus={({ currentTarget }) => currentTarget.matches(":focus-visible") && onReach()}
    >
      <Shape of={node.kind} />
      <bdi class="line name">{titleOf(node)}</bdi>
      <span class="second">
        <Failures failed={node.failed} />
        <bdi class={deployed && Date.now() - deployed < DAY ? "line deployed" : "line"}>{detailOf(node)}</bdi>
      </span>
    </button>
  );
}

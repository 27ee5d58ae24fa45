// A bundle as its page holds it.

import type { BundleAnswer, BundleCard } from "../../api/answers";
import type { Part } from "../../components/Text";
import type { TrackItem } from "./player/track";

/** The kinds of event that other events happen within. */
const CONTAINERS = new Set(["http.server", "http.client", "span", "process", "test", "ui.action"]);
const EDITS = new Set(["file.edit", "db.row"]);

export interface BundleEvent extends TrackItem {
  parent: number | null;
  duration: number | null;
  kind: string;
  status: string | null;
  service: string | null;
  /** Crumbs' own words and recorded text in turn. `partsOf` makes parts of them. */
  pieces: string[];
  /** How deep it lies in the waterfall. */
  depth: number;
  hasChildren: boolean;
}

export interface Bundle extends Omit<BundleAnswer, "rows" | "finished_as">, Pick<BundleCard, "id"> {
  duration: number;
  /** In order of time. */
  events: BundleEvent[];
  /** In the waterfall's order: each event is followed by those that happened within it. */
  tree: BundleEvent[];
  /** The seq of a start leads to the event that finished it. */
  bySeq: Map<number, BundleEvent>;
}

export function toBundle({ rows, finished_as: finishedAs, ...answer }: BundleAnswer): Bundle {
  const events = rows.map(toEvent);
  const bySeq = new Map<number, BundleEvent>();
  for (const event of events) bySeq.set(event.seq, event);
  for (const [start, end] of finishedAs) {
    const finished = bySeq.get(end);
    if (finished) bySeq.set(start, finished);
  }
  const { id, started, ended } = answer.card;
  return { ...answer, id, duration: ended - started, events, bySeq, tree: toTree(events, bySeq) };
}

export function partsOf({ pieces }: Pick<BundleEvent, "pieces">): Part[] {
  return pieces.map((piece, index) => (index % 2 === 0 ? piece : { recorded: piece }));
}

function toEvent(row: BundleAnswer["rows"][number], index: number): BundleEvent {
  const [seq, parent, at, duration, kind, status, service, pieces] = row;
  const failed = status === "error";
  const edit = EDITS.has(kind);
  return {
    index,
    seq,
    parent,
    at,
    duration,
    kind,
    status,
    service,
    pieces,
    failed,
    edit,
    depth: 0,
    hasChildren: false,
  };
}

/** Orders the events depth first, and sets their `depth` and `hasChildren`. */
function toTree(events: BundleEvent[], bySeq: Map<number, BundleEvent>): BundleEvent[] {
  const children = childrenByContainer(events, bySeq);
  const tree = new Set<BundleEvent>();
  // Events whose parents form a cycle are reached from no root, so all events follow the roots.
  const stack = [...(children.get(undefined) ?? []), ...events].reverse();
  for (let event = stack.pop(); event; event = stack.pop()) {
    if (tree.has(event)) continue;
    tree.add(event);
    for (const child of children.get(event)?.toReversed() ?? []) {
      event.hasChildren = true;
      if (!tree.has(child)) child.depth = event.depth + 1;
      stack.push(child);
    }
  }
  return [...tree];
}

/** A parent that only caused an event, as in a conversation, does not contain it: the two are siblings. */
function childrenByContainer(events: BundleEvent[], bySeq: Map<number, BundleEvent>) {
  const containers = new Map<BundleEvent, BundleEvent | undefined>();
  return Map.groupBy(events, (event) => {
    const parent = event.parent === null ? undefined : bySeq.get(event.parent);
    const container = parent && (contains(parent, event) ? parent : containers.get(parent));
    containers.set(event, container);
    return container;
  });
}

function contains(parent: BundleEvent, event: BundleEvent): boolean {
  return CONTAINERS.has(parent.kind) || (parent.kind === "db.query" && event.edit);
}

// What is selected on a bundle's page. All of it lives in the address, so Back, reloads and copied links restore it.

import { type Params, replaceRoute } from "../../lib/route";
import type { Bundle, BundleEvent } from "./bundle";

export const VIEWS = {
  waterfall: "Waterfall",
  steps: "Steps",
  changes: "Changes",
  summary: "Summary",
  compare: "Compare",
  calls: "Calls",
};
export const PANELS = { event: "Event", lineage: "Lineage", state: "State" };

export type View = keyof typeof VIEWS;
export type Panel = keyof typeof PANELS;

export interface Selection {
  /** Undefined in a bundle that has no events. */
  event: BundleEvent | undefined;
  view: View;
  panel: Panel;
  /** The id of the run to compare with. */
  other: string | undefined;
  /** The words by which the waterfall is filtered. */
  filter: string;
  /** The selected row of the call tree, by its number or else by the rank of its suspect. */
  call: string | undefined;
  suspect: string | undefined;
}

export function eventNamed(bundle: Bundle, e: string | undefined): BundleEvent | undefined {
  return bundle.bySeq.get(Number(e?.replace(/^e/, "")));
}

/** Unless the address names an event, the one that the first finding blames is selected. */
export function selectionFrom(bundle: Bundle, params: Params): Selection {
  const { e, view, panel, other, filter = "", call, suspect } = params;
  const blamed = bundle.bySeq.get(bundle.findings[0]?.events[0] ?? NaN);
  const defaultView = bundle.coding ? "steps" : "waterfall";
  return {
    event: eventNamed(bundle, e) ?? blamed ?? bundle.events[0],
    view: isKeyOf(VIEWS, view) ? view : defaultView,
    panel: isKeyOf(PANELS, panel) ? panel : "event",
    other,
    filter,
    call,
    suspect,
  };
}

export function selectionParams(bundle: Bundle, { event, ...rest }: Selection): Params {
  return { id: bundle.id, e: event?.seq.toString(), ...rest };
}

export function showSelection(bundle: Bundle, selection: Selection): void {
  replaceRoute("bundle", selectionParams(bundle, selection));
}

function isKeyOf<T extends object>(table: T, key: string | undefined): key is keyof T & string {
  return key !== undefined && Object.hasOwn(table, key);
}

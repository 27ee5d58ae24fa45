// The steps of a replay, joined to the bundle's events.

import type { ReplayStep } from "../../api/answers";
import type { Bundle, BundleEvent } from "./bundle";
import type { TrackItem } from "./player/track";

export interface Step extends ReplayStep, TrackItem {
  events: BundleEvent[];
}

export interface Steps {
  all: Step[];
  byEvent: Map<BundleEvent, Step>;
}

export function toSteps(replaySteps: ReplayStep[], bundle: Bundle): Steps {
  const all = replaySteps.map((step, index): Step => {
    const events = step.seqs.flatMap((seq) => bundle.bySeq.get(seq) ?? []);
    const failure = events.find((event) => event.failed);
    const edit = events.find((event) => event.edit);
    const seq = (failure ?? edit ?? events[0])?.seq ?? 0;
    const failed = failure !== undefined || step.status === "error";
    return { ...step, index, events, seq, at: step.offset_ms, failed, edit: edit !== undefined };
  });
  const byEvent = new Map<BundleEvent, Step>();
  for (const step of all) {
    for (const event of step.events) byEvent.set(event, step);
  }
  return { all, byEvent };
}

/** An event that is in no step, such as a model call in a coding run, counts with the step before it. */
export function stepAt({ all, byEvent }: Steps, event: BundleEvent): Step | undefined {
  return byEvent.get(event) ?? all.findLast(({ events: [first] }) => first && first.index <= event.index) ?? all[0];
}

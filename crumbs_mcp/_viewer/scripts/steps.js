// The replay: a run as steps, with repeats and dead time folded.

import { ask } from "./answers.js";
import { h } from "./dom.js";
import { clock, duration } from "./format.js";
import { family, kindBadge } from "./parts.js";
import { prose } from "./prose.js";
import { virtualList } from "./virtual.js";

const ACTS = { asked: "ui", said: "said", looked: "http", edited: "change", checked: "db", delegated: "model" };

export async function steps(model, select) {
  const replay = await ask("replay", { id: model.id });
  const byEvent = new Map();
  const track = replay.steps.map((step, place) => {
    const events = step.seqs.map((seq) => model.bySeq.get(seq));
    const [failure, edit] = [events.find((event) => event.failed), events.find((event) => event.edit)];
    const lead = failure ?? edit ?? events[0];
    const item = { ...step, place, events, seq: lead.seq, at: step.offset_ms, edit: Boolean(edit) };
    item.failed = Boolean(failure) || step.status === "error";
    events.forEach((event) => byEvent.set(event, item));
    return item;
  });
  let selected = null;

  function row(step) {
    const tone = step.failed ? "error" : step.act ? (ACTS[step.act] ?? "tool") : family(step.kind);
    return h(
      "div.step",
      { "data-family": tone, "data-ahead": step.place > selected?.place },
      step.gap_ms > 0 && h("span.pause", `${duration(step.gap_ms)} later`),
      h("span.seq", step.at === null ? step.number : clock(step.at, model.length)),
      step.act ? h("span.kind", step.act) : kindBadge(step.kind, step.status),
      h(
        "span.told",
        { style: { "--depth": Math.min(step.depth, 6) } },
        h("span.line", prose(step.text, model.id)),
        step.details.length > 0 &&
          h(
            "span.line.faint",
            step.details.map((line) => [prose(line, model.id), " "]),
          ),
      ),
      step.repeats > 1 && h("span.chip", `×${step.repeats.toLocaleString("en")}`),
      h("span.took", step.status === "open" ? "open" : step.duration_ms > 0 && duration(step.duration_ms)),
    );
  }

  /** An event that is in no step, such as a model call in a coding run, counts with the step before it. */
  function itemOf(event) {
    return byEvent.get(event) ?? track.findLast((step) => step.events[0].place <= event.place) ?? track[0];
  }

  const list = virtualList("Steps", 46, row, (step) => select(step.seq));
  list.show(track);
  return {
    node: h("div.listing", plan(replay.plan, model.id), list.node),
    track,
    itemOf,
    stepOf: (event) => byEvent.get(event),
    move: list.move,
    mark: (event) => list.mark((selected = itemOf(event))),
  };
}

function plan(items, id) {
  const item = ({ text, status, done }) =>
    h("li", h("bdi", text), " ", status !== "prose" && h("span.chip", status), " ", h("span.faint", prose(done, id)));
  return items.length > 0 && h("details.plan", h("summary", "The plan, and what was done"), h("ol", items.map(item)));
}

// Every event of a bundle, nested, with a bar for its time.

import { foldedAxis } from "./axis.js";
import { h } from "./dom.js";
import { clock, count, duration, percent } from "./format.js";
import { family, kindBadge } from "./parts.js";
import { prose } from "./prose.js";
import { virtualList } from "./virtual.js";

const DEEPEST = 10;
const MOST_FOLDS = 30;

export function waterfall(model, select) {
  const timed = model.events.filter((event) => event.at !== null);
  const axis = foldedAxis(timed.flatMap(busyTimes), model.coding ? 60e3 : Math.max(2000, model.length / 20));
  const services = new Set(model.events.map((event) => event.service).filter(Boolean));
  let selected = null;

  function row(event) {
    const end = event.status === "open" && event.encloses ? model.length : event.at + event.took;
    const [left, right] = [axis.at(event.at), axis.at(end)];
    const style = { "--left": percent(left), "--width": percent(right - left) };
    return h(
      "div.event",
      { "data-family": family(event.kind, event.status), "data-ahead": event.place > selected?.place },
      h("span.seq", `e${event.seq}`),
      h(
        "span.what",
        { style: { "--depth": Math.min(event.depth, DEEPEST) } },
        kindBadge(event.kind, event.status),
        services.size > 1 && event.service && h("span.service", event.service),
        h(
          "span.line",
          prose(event.kind === "file.edit" ? event.text.replace(`${model.project}/`, "") : event.text, model.id),
        ),
      ),
      h("span.took", event.status === "open" ? "open" : event.took !== null && duration(event.took)),
      h("span.track", event.at !== null && h(right > left ? "span.bar" : "span.bar.instant", { style })),
    );
  }

  const list = virtualList("Events", 28, row, (event) => select(event.seq));
  const found = h("span.faint", { role: "status" });
  const narrow = ({ target }) => {
    const words = target.value.toLowerCase().split(/\s+/).filter(Boolean);
    const matches = (event) => {
      const text = `e${event.seq} ${event.kind} ${event.status} ${event.service} ${event.text}`.toLowerCase();
      return words.every((word) => text.includes(word));
    };
    const shown = words.length ? model.tree.filter(matches) : model.tree;
    found.textContent = words.length ? count(shown.length, "match", "matches") : "";
    list.show(shown);
    list.mark(selected);
  };
  const filter = h("input.filter", {
    type: "search",
    placeholder: "Filter events",
    "aria-label": "Filter events",
    oninput: narrow,
  });
  list.show(model.tree);
  return {
    node: h(
      "div.listing",
      h("div.event.heading", h("span.finder", filter, found), ruler(model, axis, timed)),
      list.node,
    ),
    track: model.events,
    move: list.move,
    mark: (event) => list.mark((selected = event)),
  };
}

/** Work that only encloses other work does not show that anything was going on. */
function busyTimes({ at, took, encloses }) {
  const end = at + took;
  return encloses
    ? [
        [at, at],
        [end, end],
      ]
    : [[at, end]];
}

function ruler(model, axis, timed) {
  if (!timed.length) return h("span.track.ruler", h("span", "no times recorded"));
  const label = (time) => (model.length < 10e3 ? duration(time) : clock(time, Infinity));
  const longest = axis.folds.toSorted((a, b) => b.end - b.start - (a.end - a.start)).slice(0, MOST_FOLDS);
  const fold = ({ left, width, start, end }) =>
    h("i.fold", { title: `${duration(end - start)} folded`, style: { left: percent(left), width: percent(width) } });
  return h(
    "span.track.ruler",
    longest.map(fold),
    [0, 0.5, 1].map((share) => h("span", label(axis.timeAt(share)))),
  );
}

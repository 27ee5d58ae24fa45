// The side panel: the selected event, why it happened, and what was known then.

import { ask } from "./answers.js";
import { fill, h } from "./dom.js";
import { eventView } from "./event.js";
import { clock, duration } from "./format.js";
import { lineageView, stateView } from "./history.js";
import { inPortions, kindBadge, problem, statusBadge, tabs } from "./parts.js";
import { cite, prose } from "./prose.js";

export const PANELS = { event: "Event", lineage: "Lineage", state: "State" };
const VIEWS = { event: eventView, lineage: lineageView, state: stateView };

export function inspector(model, choose) {
  const bar = tabs("About the event", PANELS, choose);
  const body = h("div.panel", { role: "tabpanel", tabindex: 0 });
  let wanted = null;

  /** One question is under way at a time, so a player that outruns the server piles nothing up. */
  async function refresh() {
    let shown = null;
    body.setAttribute("aria-busy", "true");
    while (shown !== wanted) {
      const { event, panel, step } = (shown = wanted);
      const content = await ask(panel, { id: model.id, e: event.seq })
        .then((answer) => [heading(model, event, step), VIEWS[panel](answer, model, event)])
        .catch((error) => [heading(model, event, step), problem(error)]);
      fill(body, panel === "event" && step?.events.length > 1 && stepView(step, model.id, event), content).scrollTop =
        0;
    }
    body.removeAttribute("aria-busy");
  }

  function show(event, panel, step) {
    bar.mark(panel);
    if (event === wanted?.event && panel === wanted.panel && step === wanted.step) return;
    wanted = { event, panel, step };
    if (!body.hasAttribute("aria-busy")) refresh();
  }

  return { node: h("aside.inspector", { "aria-label": "The selected event" }, bar.node, body), show };
}

/** A step has one time, that of its first event. Its other events are placed by their distance from that. */
function when(model, event, step) {
  if (event.at === null) return null;
  const start = step?.at ?? event.at;
  const [time, apart] = [`at ${clock(start, model.length)}`, event.at - start];
  if (Math.abs(apart) < 1) return time;
  return `${duration(Math.abs(apart))} ${apart > 0 ? "into" : "before"} the step ${time}`;
}

function heading(model, event, step) {
  const facts = [
    event.service,
    when(model, event, step),
    event.took !== null && `took ${duration(event.took)}`,
  ];
  return h(
    "div.meta",
    h("strong", `e${event.seq}`),
    kindBadge(event.kind),
    statusBadge(event.status),
    facts.map((text) => text && h("span", text)),
  );
}

function stepView(step, id, selected) {
  const link = (event) => (event === selected ? h("strong.cite", `e${event.seq}`) : cite(id, event.seq));
  return h(
    "section.in-step",
    h("p", h("strong", `Step ${step.number}`), " ", step.act && `${step.act}: `, prose(step.text, id)),
    h("div.cites", inPortions(step.events, 40, link)),
  );
}

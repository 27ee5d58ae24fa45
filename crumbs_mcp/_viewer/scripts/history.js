// The lineage of an event, and the state when it began.

import { h } from "./dom.js";
import { count, shortId } from "./format.js";
import { empty, family } from "./parts.js";
import { cite, prose } from "./prose.js";
import { fields } from "./values.js";

const STATE_PARTS = {
  open: "Under way",
  context: "The conversation",
  documents: "Retrieved",
  state: "Logged state",
  decisions: "Decisions",
  earlier: "Earlier",
};

export function lineageView({ lists, problems }, { id }, event) {
  const own = fact([id, event.seq, event.kind, event.status, event.text], id, true);
  return [
    problems.map((text) => h("p.notice", prose(text, id))),
    h("h3", "From its causes to its consequences"),
    h("ol.chain", facts(lists.causes, id), own, facts(lists.consequences, id, Infinity)),
    !lists.causes.facts.length && h("p.faint", "No cause is recorded."),
    !lists.consequences.facts.length && h("p.faint", "Nothing recorded followed from it."),
    section("Before it, but no recorded cause", lists.nearby, id),
  ];
}

export function stateView({ lists, problems, model, prompt_version, tools }, { id }) {
  const setup = Object.entries({ model, "prompt version": prompt_version, tools: tools.join(", ") }).filter(([, value]) => value);
  const parts = Object.entries(STATE_PARTS).map(([part, title]) => section(title, lists[part], id));
  return [
    problems.map((text) => h("p.notice", prose(text, id))),
    setup.length > 0 && fields(Object.fromEntries(setup)),
    parts.some(Boolean) ? parts : empty("Nothing was known yet"),
  ];
}

function section(title, list, id) {
  return list.facts.length > 0 && [h("h3", title), h("ol.chain.loose", facts(list, id))];
}

function facts(list, id, cutAfter = 1) {
  const items = list.facts.map((one) => fact(one, id));
  if (list.more) items.splice(cutAfter, 0, h("li.faint", `${count(list.more, "more event")}`));
  return items;
}

function fact([bundle, seq, kind, status, text], id, current = false) {
  const label = bundle === id ? `e${seq}` : `${shortId(bundle)}:e${seq}`;
  const properties = { "data-family": family(kind, status), "aria-current": current && "true" };
  return h("li", properties, cite(bundle, seq, label), " ", prose(text, bundle));
}

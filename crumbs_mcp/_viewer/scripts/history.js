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

export function lineageView({ lists, problems }, model, event) {
  const own = fact(event.seq, model, true);
  return [
    problems.map((text) => h("p.notice", prose(text, model.id))),
    h("h3", "From its causes to its consequences"),
    h("ol.chain", facts(lists.causes, model), own, facts(lists.consequences, model)),
    !lists.causes.facts.length && h("p.faint", "No cause is recorded."),
    !lists.consequences.facts.length && h("p.faint", "Nothing recorded followed from it."),
    section("Before it, but no recorded cause", lists.nearby, model),
  ];
}

export function stateView({ lists, model: called, prompt_version, tools }, model) {
  const setup = Object.entries({ model: called, "prompt version": prompt_version, tools: tools.join(", ") }).filter(
    ([, value]) => value,
  );
  const parts = Object.entries(STATE_PARTS).map(([part, title]) => section(title, lists[part], model));
  return [
    setup.length > 0 && fields(Object.fromEntries(setup)),
    parts.some(Boolean) ? parts : empty("Nothing was known yet"),
  ];
}

function section(title, list, model) {
  return list.facts.length > 0 && [h("h3", title), h("ol.chain.loose", facts(list, model))];
}

function facts(list, model) {
  const items = list.facts.map((one) => fact(one, model));
  if (list.more) items.splice(list.cut_at ?? Infinity, 0, h("li.faint", `${count(list.more, "more event")}`));
  return items;
}

function fact(given, model, current = false) {
  const row = model.bySeq.get(given);
  const [bundle, seq, kind, status, text] = row ? [model.id, row.seq, row.kind, row.status, row.text] : given;
  const label = bundle === model.id ? `e${seq}` : `${shortId(bundle)}:e${seq}`;
  const properties = { "data-family": family(kind, status), "aria-current": current && "true" };
  return h("li", properties, cite(bundle, seq, label), " ", prose(text, bundle));
}

// Two runs side by side, step by step.

import { ask, evidence } from "./answers.js";
import { fill, h } from "./dom.js";
import { count, duration, moment, shortId } from "./format.js";
import { empty, family, inPortions, later, statusBadge } from "./parts.js";
import { cite, prose } from "./prose.js";
import { eventHref } from "./route.js";

const CONTEXT = 2;
const DIFFERENCES = 8;

export async function compare(model, select, state, change) {
  const others = await ask("others", { id: model.id });
  if (evidence && !others.length) {
    const advice = "A .zip export has the runs that the findings rest on, and the viewer opens it too.";
    return { node: empty("This file holds no other run", advice) };
  }
  const result = h("div.later");
  const choose = ({ target }) => change({ other: target.value.trim() });
  const option = ({ id, status, started }) =>
    h("option", { value: id }, `${shortId(id)}, ${status}, ${moment(started)}`);
  const menu = h(
    "select",
    { "aria-label": "The other run", onchange: choose },
    h("option", { value: "" }, evidence ? "Choose a run" : "The last run that passed"),
    others.map(option),
  );
  const typed =
    !evidence &&
    h("input", { "aria-label": "The other run's id", placeholder: "or any bundle's id", onchange: choose });
  let shown = null;

  function mark() {
    const other = state.other || (evidence ? others[0].id : "");
    if (other === shown) return;
    shown = other;
    menu.value = others.some(({ id }) => id === other) ? other : "";
    if (typed) typed.value = menu.value ? "" : other;
    fill(result, later(ask("compare", { id: model.id, other }).then(table)));
  }

  return { node: h("div.scroller", h("div.toolbar", h("span.faint", "Compare with"), menu, typed), result), mark };
}

function table({ runs, steps, parting }) {
  const title = ({ id, status, name, started }) =>
    h(
      "a.side",
      { href: eventHref(id), title: `${name}, ${moment(started)}` },
      statusBadge(status),
      h("strong.line", name.replace(" -> ", " → ")),
      h("code.faint", shortId(id)),
    );
  const side = (one, place) =>
    one
      ? h(
          "div.side",
          { "data-family": family(one.kind, one.status) },
          cite(runs[place].id, one.seq),
          h("span.line", { title: one.text }, prose(one.text, runs[place].id)),
          one.took !== null && h("span.took", duration(one.took)),
        )
      : h("div.side.absent", "not in this run");
  const pair = (step) => {
    const { sides, differences } = step;
    const listed =
      differences.length > 0 &&
      h(
        "div.differences",
        inPortions(differences, DIFFERENCES, (text) => h("p", text)),
      );
    return h(
      differs(step) ? "div.pair.differs" : "div.pair",
      step === steps[parting] && h("p.parting", "They part here"),
      sides.map(side),
      listed,
    );
  };
  const folded = (same) => {
    const unfold = ({ target }) => target.replaceWith(fill(new DocumentFragment(), inPortions(same, 200, pair)));
    return h("button.more", { type: "button", onclick: unfold }, `${count(same.length, "step")} the same`);
  };
  return [
    parting === null &&
      h("p.notice", "They do not part: the steps and their values are the same, ids and times aside."),
    h(
      "div.pairs",
      h("div.pair.heading", runs.map(title)),
      inPortions(foldSame(steps), 200, (item) => (Array.isArray(item) ? folded : pair)(item)),
    ),
  ];
}

function differs({ sides, differences }) {
  return differences.length > 0 || sides.includes(null);
}

/** The steps, with the middle of each long stretch of equal ones as an array. */
function foldSame(steps) {
  const stretches = [];
  for (const step of steps) {
    if (!differs(step) && stretches.length && !differs(stretches.at(-1)[0])) stretches.at(-1).push(step);
    else stretches.push([step]);
  }
  const fold = (same) => [...same.slice(0, CONTEXT), same.slice(CONTEXT, -CONTEXT), ...same.slice(-CONTEXT)];
  return stretches.flatMap((same) => (same.length > 4 * CONTEXT ? fold(same) : same));
}

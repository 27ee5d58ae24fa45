// What changed in behaviour, and since when.

import { ask } from "./answers.js";
import { amount, driftChart } from "./chart.js";
import { fill, h } from "./dom.js";
import { filters, only } from "./filters.js";
import { count, moment, shortId } from "./format.js";
import { empty, inPortions, later, page } from "./parts.js";
import { cite, prose } from "./prose.js";
import { go } from "./route.js";

const WINDOWS = { baseline: "Baseline: 7d..1d, tag:NAME", recent: "Recent: 1d, release:NAME" };

export async function driftPage(params) {
  const chosen = only(params, ["agent", "service", "baseline", "recent"]);
  const facets = await ask("facets");
  const window = ([name, placeholder]) => {
    const onchange = ({ target }) => go("drift", { ...chosen, [name]: target.value.trim() });
    return h("input", {
      id: `filter-${name}`,
      "aria-label": name,
      placeholder,
      value: chosen[name],
      size: 26,
      onchange,
    });
  };
  const toolbar = [filters("drift", chosen, facets, ["agent", "service"]), Object.entries(WINDOWS).map(window)];
  const subtitle = "Unless you name the windows, the newest 50 runs are compared with the 200 before them.";
  return page("Drift", subtitle, toolbar, later(ask("drift", chosen).then(result)));
}

function result({ verdict, changes, baseline, recent, deploys, notes, alpha }) {
  const window = ([name, { runs, start, end }]) =>
    h(`span.key.${name}`, h("strong", name), ` ${count(runs, "run")}`, start && `, ${moment(start)} to ${moment(end)}`);
  return [
    h("div.meta.windows", Object.entries({ baseline, recent }).map(window)),
    verdict === "no_drift" &&
      empty("No drift", `Nothing differs by more than chance would explain, at alpha ${alpha}.`),
    verdict === "too_few_runs" && empty("Too few runs to tell"),
    notes.map((text) => h("p.notice", prose(text))),
    inPortions(changes, 10, (change, rank) => changeView(change, rank, deploys, baseline.sampled || recent.sampled)),
  ];
}

function changeView(change, rank, deploys, sampled) {
  const { unit, parts, bundles, baseline_bundle: before } = change;
  const shift = (from, to) => [amount(from, unit), h("span.faint", " → "), h("strong", amount(to, unit))];
  const example = ({ id, seq }) => [cite(id, seq, shortId(id)), " "];
  const own = deploys.filter(({ service }) => [change.service, change.inherited_from].includes(service));
  const figure = h("figure");
  const draw = () => figure.clientWidth && fill(figure, driftChart(change, own, figure.clientWidth));
  if (change.series.length) new ResizeObserver(() => requestAnimationFrame(draw)).observe(figure);
  return h(
    "section.drifted",
    h(
      "header",
      h("h2", h("span.rank", rank + 1), h("bdi", change.feature)),
      h(
        "p.shift",
        shift(change.before, change.after),
        h("small", unit === "share" ? " of runs" : unit === "ms" ? " median" : ` ${unit}, median`),
      ),
    ),
    h(
      "div.meta",
      [change.agent ?? change.service, change.operation].map((text) => text && h("span", text)),
      h("span", change.since ? `since ${moment(change.since)}` : "the runs have no times"),
      h("span", change.p < 1e-9 ? "p < 1e-9" : `p = ${change.p.toExponential(0)}`),
      change.inherited_from && h("span.chip", `probably inherited from ${change.inherited_from}`),
    ),
    parts.length > 0 &&
      h(
        "ul.parts",
        parts.slice(0, 12).map((part) => h("li", h("bdi.recorded", part.value), " ", shift(part.before, part.after))),
      ),
    figure,
    h(
      "div.meta",
      h("span", sampled ? "First affected in the sample " : "First affected ", bundles.map(example)),
      before && h("span", "Before ", example(before)),
    ),
  );
}

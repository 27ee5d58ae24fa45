// What was recorded, and the matches of a search.

import { ask, evidence } from "./answers.js";
import { fill, h } from "./dom.js";
import { filters, only } from "./filters.js";
import { ago, count, moment, shortId } from "./format.js";
import { empty, inPortions, kindBadge, later, page, problem, statusBadge } from "./parts.js";
import { eventHref, href } from "./route.js";

const LIST_FILTERS = ["service", "agent", "tag", "session", "since"];
const SEARCH_FILTERS = ["agent", "project", "tag", "since"];

export async function libraryPage(params) {
  if (evidence) {
    const held = await Promise.all(evidence.chosen.map((id) => ask("bundle", { id })));
    return page(
      "Library",
      count(held.length, "bundle") + " in this file",
      null,
      h("div.cards", inPortions(held, 200, bundleRow)),
    );
  }
  const chosen = only(params, ["status", ...LIST_FILTERS]);
  const [facets, first] = await Promise.all([ask("facets"), ask("list", chosen)]);
  const total = Object.values(facets.statuses).reduce((sum, number) => sum + number, 0);
  const segment = ([status, number]) =>
    h(
      "a",
      { href: href("library", { ...chosen, status }), "aria-current": (params.status ?? "") === status && "true" },
      status || "all",
      h("span.faint", number.toLocaleString("en")),
    );
  const bar = [
    h("nav.segments", { "aria-label": "Status" }, [["", total], ...Object.entries(facets.statuses)].map(segment)),
    filters("library", chosen, facets, LIST_FILTERS),
  ];
  const tag = (name) => h("a.chip.tag", { href: href("library", { ...chosen, tag: name }) }, name);
  const nothing = total
    ? empty("No bundle matches", h("a", { href: href("library") }, "Clear the filters"))
    : empty(
        "Nothing is recorded yet",
        "Start a program with ",
        h("code", "crumbs run -- COMMAND"),
        ", or try ",
        h("code", "crumbs demo"),
        ".",
      );
  return page("Library", facets.store, total > 0 && [bar, facets.tag.slice(0, 8).map(tag)], [
    first.problems.slice(0, 3).map((text) => h("p.notice", text)),
    first.bundles.length
      ? h(
          "div.cards",
          paged("list", chosen, first, (answer) => answer.bundles.map(bundleRow)),
        )
      : nothing,
  ]);
}

export async function searchPage(params) {
  const chosen = only(params, ["query", ...SEARCH_FILTERS]);
  const [facets, first] = await Promise.all([ask("facets"), ask("search", chosen)]);
  const words = params.query.match(/[\p{L}\p{N}]+/gu) ?? [];
  const rows = (answer) => answer.matches.map((match) => matchRow(match, new RegExp(`(${words.join("|")})`, "i")));
  const nothing = empty("No event matches", "Whole words are matched, and an event must have all of them.");
  const body = first.matches.length ? h("div.cards", paged("search", chosen, first, rows)) : nothing;
  return page("Search", params.query, filters("search", chosen, facets, SEARCH_FILTERS), body);
}

function paged(name, params, answer, render) {
  const onclick = async ({ target }) => {
    target.disabled = true;
    const rows = await ask(name, { ...params, cursor: answer.cursor }).then(
      (next) => paged(name, params, next, render),
      problem,
    );
    target.replaceWith(fill(new DocumentFragment(), rows));
  };
  return [render(answer), answer.cursor && h("button.more", { type: "button", onclick }, "Show older")];
}

function bundleRow({ id, status, title, events, count: repeats, started, service, agent, tags }) {
  const expand = ({ currentTarget: button }) => {
    const open = button.getAttribute("aria-expanded") === "true";
    button.setAttribute("aria-expanded", !open);
    fill(others, !open && later(ask("repeats", { id }).then((rows) => inPortions(rows, 10, bundleRow))));
  };
  const others = repeats > 1 && h("div.repeats");
  return [
    h(
      "div.card",
      statusBadge(status),
      h("a.line", { href: eventHref(id), "data-item": true, title }, title.replace(" -> ", " → ") || "No name"),
      h(
        "span.labels",
        others &&
          h(
            "button.chip.times",
            { type: "button", "aria-expanded": "false", title: "Show the repeats", onclick: expand },
            `×${repeats}`,
          ),
        tags
          .slice(0, 4)
          .map((tag) =>
            h(evidence ? "span.chip.tag" : "a.chip.tag", { href: !evidence && href("library", { tag }) }, tag),
          ),
      ),
      h(
        "span.about",
        h("span.line", agent ?? service),
        h("span", count(events, "event")),
        h("code.line", shortId(id)),
        time(started),
      ),
    ),
    others,
  ];
}

function matchRow({ id, seq, ts, kind, name, snippet }, words) {
  const marked = snippet.split(words).map((part, place) => (place % 2 ? h("mark", part) : part));
  return h(
    "div.card.match",
    kindBadge(kind),
    h(
      "a",
      { href: eventHref(id, seq), "data-item": true },
      h("span.line", name || kind),
      h("bdi.line.snippet", marked),
    ),
    h("span.about", h("code", `${shortId(id)}:e${seq}`), time(ts)),
  );
}

function time(when) {
  return h("time", { title: moment(when) }, ago(when));
}

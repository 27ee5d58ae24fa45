// The frame around the pages, and which of them the address names.

import { NeedsToken, evidence, keepToken } from "./answers.js";
import { bundlePage } from "./bundle.js";
import { fill, h, svg, visible } from "./dom.js";
import { driftPage } from "./drift.js";
import { focusItem, helpDialog, listen } from "./keys.js";
import { lanesPage } from "./lanes.js";
import { libraryPage, searchPage } from "./library.js";
import { iconButton, page, problem } from "./parts.js";
import { current, go, href } from "./route.js";
import { toggleTheme } from "./theme.js";

const PAGES = {
  library: libraryPage,
  bundle: bundlePage,
  ...(!evidence && { search: searchPage, agents: lanesPage, drift: driftPage }),
};
const MENU = evidence
  ? evidence.chosen.length > 1
    ? { library: "Library" }
    : {}
  : { library: "Library", agents: "Coding runs", drift: "Drift" };
const single = evidence?.chosen.length === 1 && { id: evidence.chosen[0] };

const outlet = h("main");
const help = helpDialog();
const links = Object.entries(MENU).map(([name, title]) => h("a", { href: href(name), "data-page": name }, title));
const search = h("input", { type: "search", placeholder: "Search all events", "aria-label": "Search all events" });
let shown = {};
let turn = 0;

async function navigate() {
  let { page: name, params } = current();
  if (!Object.hasOwn(PAGES, name)) [name, params] = single ? ["bundle", single] : ["library", {}];
  const own = ++turn;
  if (name === "bundle" && shown.follows?.(params)) return outlet.removeAttribute("aria-busy");
  outlet.setAttribute("aria-busy", "true");
  const next = await PAGES[name](params).catch(failurePage);
  if (own !== turn) return;
  const focused = document.activeElement.id;
  shown = next;
  fill(outlet, next.node).removeAttribute("aria-busy");
  document.title = visible(`${next.title.slice(0, 80)} · Crumbs`);
  for (const link of links) link.setAttribute("aria-current", link.dataset.page === name && "page");
  if (search !== document.activeElement) search.value = name === "search" ? (params.query ?? "") : "";
  scrollTo(0, 0);
  document.getElementById(focused)?.focus();
}

function failurePage(error) {
  if (!(error instanceof NeedsToken)) return page("That cannot be shown", "", null, problem(error));
  const token = h("input", {
    type: "password",
    "aria-label": "Read token",
    placeholder: "Read token",
    autocomplete: "off",
    autofocus: true,
  });
  const advice =
    "It is the value of CRUMBS_READ_TOKEN where the server was started. This tab keeps it until you close it.";
  const form = submitting(() => navigate(keepToken(token.value.trim())), token, h("button.primary", "Open"));
  return page("This server needs its read token", advice, form);
}

function submitting(act, ...content) {
  const onsubmit = (event) => {
    event.preventDefault();
    act();
  };
  return h("form", { onsubmit }, content);
}

function find() {
  search.blur();
  if (search.value.trim()) go("search", { query: search.value.trim() });
}

const crumbs = [
  [2.5, 13, 1.5],
  [6.5, 9.5, 2],
  [12, 4.5, 3.2],
].map(([cx, cy, r]) => svg("circle", { cx, cy, r }));
document.body.append(
  h(
    "header.top",
    h(
      "a.brand",
      { href: single ? href("bundle", single) : href("library") },
      svg("svg", { viewBox: "0 0 16 16", "aria-hidden": "true" }, crumbs),
      "Crumbs",
    ),
    h("nav", { "aria-label": "Pages" }, links),
    evidence ? h("span.faint", "Exported evidence. This file loads nothing.") : submitting(find, search),
    iconButton("theme", "Light or dark", toggleTheme),
    iconButton("keys", "Keys", () => help.showModal()),
  ),
  outlet,
  help,
);
listen(() => ({
  "/": () => (outlet.querySelector(".filter") ?? search).focus(),
  "?": () => help.showModal(),
  t: toggleTheme,
  j: () => focusItem(1),
  k: () => focusItem(-1),
  ...shown.keys,
}));
addEventListener("hashchange", navigate);
navigate();

// A bundle's page. It holds what is selected, and tells the list, the player and the inspector.

import { ask, evidence } from "./answers.js";
import { changes } from "./changes.js";
import { compare } from "./compare.js";
import { fill, h } from "./dom.js";
import { findings, summaryView } from "./findings.js";
import { count, duration, folderName, moment, shortId } from "./format.js";
import { PANELS, inspector } from "./inspector.js";
import { modelOf } from "./model.js";
import { iconButton, problem, statusBadge, tabs } from "./parts.js";
import { player } from "./player.js";
import { href, note } from "./route.js";
import { steps } from "./steps.js";
import { waterfall } from "./waterfall.js";

const VIEWS = {
  waterfall: ["Waterfall", waterfall],
  steps: ["Steps", steps],
  changes: ["Changes", (model) => ({ node: changes(model) })],
  summary: ["Summary", (model) => ({ node: summaryView(model) })],
  compare: ["Compare", compare],
};

export async function bundlePage(params) {
  const model = modelOf(await ask("bundle", { id: params.id || "latest" }));
  const blamed = model.bySeq.get(model.summary.findings[0]?.events[0]);
  const state = {
    id: model.id,
    e: (blamed ?? model.events[0])?.seq,
    view: model.coding ? "steps" : "waterfall",
    panel: "event",
  };
  const titles = Object.fromEntries(Object.entries(VIEWS).map(([key, [title]]) => [key, title]));
  const bar = tabs("Views of the bundle", titles, (view) => change({ view }));
  const side = inspector(model, (panel) => change({ panel }));
  const controls = player(
    model.length,
    (e) => change({ e }),
    () => new URL(href("bundle", state), location.href).href,
  );
  const [stage, remark] = [h("div.stage", { role: "tabpanel" }), h("div")];
  const built = new Map();
  let view = null;

  function pick(e) {
    controls.pause();
    change({ e });
  }

  async function showView(key) {
    if (!built.has(key)) built.set(key, Promise.resolve(VIEWS[key][1](model, pick, state, change)));
    const ready = await built.get(key).catch((error) => ({ node: problem(error) }));
    if (state.view !== key || view === ready) return;
    view = ready;
    fill(stage, view.node);
    controls.load(view.track ?? model.events);
    showEvent();
  }

  function showEvent() {
    const event = model.bySeq.get(state.e);
    if (!event || !view) return;
    view.mark?.(event);
    controls.mark(view.itemOf?.(event) ?? event);
    side.show(event, state.panel, view.stepOf?.(event));
  }

  function change(to) {
    Object.assign(state, to);
    fill(remark);
    bar.mark(state.view);
    showEvent();
    if (stage.isConnected) note("bundle", state);
    return showView(state.view);
  }

  function follow({ e, view: key, panel, other }) {
    const event = model.bySeq.get(Number(e?.replace(/^e/, "")));
    controls.pause();
    const done = change({
      e: event?.seq ?? state.e,
      view: Object.hasOwn(VIEWS, key) ? key : state.view,
      panel: Object.hasOwn(PANELS, panel) ? panel : state.panel,
      other: other ?? state.other,
    });
    if (e && !event) fill(remark, problem(new Error(`This bundle has no event e${e.replace(/^e/, "").slice(0, 20)}.`)));
    return done;
  }

  await follow(params);
  const down = (by) => () => (view.move ? view.move(by) : false);
  const numbered = Object.keys(VIEWS).map((key, place) => [place + 1, () => change({ view: key })]);
  const found = findings(model);
  const enlarge = () => enlarger.setAttribute("aria-pressed", found.toggleAttribute("hidden"));
  const enlarger = found && iconButton("enlarge", "Hide or show the findings", enlarge);
  const views = h(
    "section.views",
    { style: { "--events": model.events.length } },
    h("header", bar.node, enlarger),
    stage,
  );
  const main = h("div.main", heading(model), remark, found, views);
  return {
    title: model.name,
    node: h(model.coding ? "div.bundle.coding" : "div.bundle", main, side.node, controls.node),
    /** A link within the bundle moves the selection, and builds nothing anew. */
    follows(next) {
      if (next.id !== model.id) return false;
      follow(next).then(() => side.node.scrollIntoView({ block: "nearest" }));
      return true;
    },
    keys: {
      ...controls.keys,
      ...(found && { x: enlarge }),
      ...Object.fromEntries(numbered),
      ...{ j: down(1), ArrowDown: down(1), k: down(-1), ArrowUp: down(-1), PageDown: down(20), PageUp: down(-20) },
      ...{
        i: () => change({ panel: "event" }),
        l: () => change({ panel: "lineage" }),
        s: () => change({ panel: "state" }),
      },
    },
  };
}

function heading(model) {
  const filtered = (selector, key, value, text = value) =>
    evidence ? h(`span${selector}`, text) : h(`a${selector}`, { href: href("library", { [key]: value }) }, text);
  const timed = model.events.some((event) => event.at !== null);
  return h(
    "header.title",
    h("h1", statusBadge(model.status), h("bdi", { title: model.name }, model.name.replace(" -> ", " → ") || "No name")),
    h(
      "div.meta",
      model.agent ? filtered("", "agent", model.agent) : model.service && filtered("", "service", model.service),
      model.project && h("span", { title: model.project }, folderName(model.project)),
      timed && [h("span", moment(model.started)), h("span", duration(model.length))],
      h("span", count(model.stored, "event")),
      h("code", { title: model.id }, shortId(model.id)),
      model.session && !evidence && filtered("", "session", model.session, "its session"),
      model.tags.map((tag) => filtered(".chip.tag", "tag", tag)),
    ),
  );
}

// Coding agents' runs over time: a group for each project, a lane for each vendor, subagents below their run.

import { ask } from "./answers.js";
import { foldedAxis } from "./axis.js";
import { h } from "./dom.js";
import { filters, only } from "./filters.js";
import { count, duration, folderName, moment, percent } from "./format.js";
import { empty, page } from "./parts.js";
import { eventHref } from "./route.js";

const FILTERS = ["agent", "project", "since"];
const WORKTREE = /[\\/]\.claude[\\/]worktrees[\\/].*/;
const TONES = ["tool", "http", "model", "db", "ui", "change"];
const PATIENCE_MS = 3600e3;
const SHORTEST = 0.012;
const LABEL = 0.2;
const MOST_LABELS = 150;
const TICK = 0.125;

export async function lanesPage(params) {
  const chosen = only(params, FILTERS);
  const [facets, { runs, cut }] = await Promise.all([ask("facets"), ask("lanes", chosen)]);
  const toolbar = filters("agents", chosen, facets, FILTERS);
  if (!runs.length) {
    const advice = [
      h("code", "crumbs import --agents"),
      " reads those of Claude Code, Codex, Gemini, Copilot, OpenCode and Cursor.",
    ];
    return page("Coding runs", "", toolbar, empty("No coding runs to show", advice));
  }
  const axis = foldedAxis(
    runs.map((run) => [run.started, run.ended]),
    PATIENCE_MS,
  );
  const vendors = [...new Set(runs.map((run) => run.agent))].sort();
  const label = runs.length > MOST_LABELS ? 0 : LABEL;
  const scale = 1 - SHORTEST - 0.8 * label;

  function bar({ run, left, width, room, row }) {
    const about = `${run.subagent ? "Subagent: " : ""}${run.name}\n${run.status}, ${moment(run.started)}, ${duration(run.ended - run.started)}`;
    const style = { left: percent(left), width: percent(room), "--row": row };
    const properties = {
      href: eventHref(run.id),
      title: about,
      "aria-label": about,
      "data-item": true,
      "data-status": run.status,
      style,
    };
    const drawn = h("i", { style: { width: percent(width / room) } });
    return h(run.subagent ? "a.run.subagent" : "a.run", properties, drawn, label > 0 && h("bdi.line", run.name));
  }

  function lane([vendor, teams]) {
    const bars = arrange(teams, (time) => axis.at(time) * scale, label);
    const rows = Math.max(...bars.map(({ row }) => row)) + 1;
    const tone = { "data-family": TONES[vendors.indexOf(vendor) % TONES.length] };
    return h("div.lane", tone, h("span.kind", vendor), h("div.runs", { style: { "--rows": rows } }, bars.map(bar)));
  }

  function group([project, teams]) {
    const title = h(
      "h2",
      { title: project },
      h("span.line", project ? folderName(project) : "No project"),
      h("span.faint.line.path", h("bdi", project)),
    );
    return h("section.project", title, h("div", [...Map.groupBy(teams, ([lead]) => lead.agent)].map(lane)));
  }

  const projects = [...Map.groupBy(teamsOf(runs).reverse(), ([lead]) => lead.project?.replace(WORKTREE, ""))];
  const subtitle = `${cut ? "The newest " : ""}${count(runs.length, "run")}. Hours in which none was going on are folded.`;
  return page(
    "Coding runs",
    subtitle,
    toolbar,
    h("div.lanes", h("div.chart-width", ticks(axis, scale), projects.map(group))),
  );
}

/** Each run with its subagents. A subagent whose run is not here stands alone. */
function teamsOf(runs) {
  const teams = runs.filter((run) => !run.subagent).map((run) => [run]);
  const bySession = Map.groupBy(teams, ([lead]) => lead.session);
  for (const run of runs.filter((one) => one.subagent)) {
    const candidates = (run.session && bySession.get(run.session)) || [];
    const team = candidates.findLast(([lead]) => lead.started <= run.started) ?? candidates[0];
    if (team) team.push(run);
    else teams.push([run]);
  }
  return teams.sort(([one], [other]) => one.started - other.started);
}

/** Puts each team in the first rows that are free for it and its labels. */
function arrange(teams, at, label) {
  const taken = [];
  return teams.toReversed().flatMap((team) => {
    const bars = team.map((run) => {
      const [left, right] = [at(run.started), at(run.ended)];
      const width = Math.max(SHORTEST, right - left);
      return { run, left, width, room: Math.min(1 - left, width + label) };
    });
    const own = [];
    for (const bar of bars) {
      bar.row = bar === bars[0] ? 0 : 1 + freeRow(own, bar.left, 1);
      if (bar.row) own[bar.row - 1] = bar.left + bar.room;
    }
    const first = freeRow(taken, Math.min(...bars.map(({ left }) => left)), own.length + 1);
    const end = Math.max(...bars.map(({ left, room }) => left + room));
    for (const bar of bars) taken[(bar.row += first)] = end;
    return bars;
  });
}

function freeRow(ends, left, height) {
  let row = 0;
  while (ends.slice(row, row + height).some((end) => end > left)) row++;
  return row;
}

function ticks(axis, scale) {
  const tick = (_, place) => {
    const [day, time] = moment(axis.timeAt((place * TICK) / scale)).split(" ");
    return h("span", { style: { left: percent(place * TICK) } }, day, h("span.faint", `${time.slice(0, 5)}Z`));
  };
  return h("div.lane.scale", h("span"), h("div.runs", Array.from({ length: Math.ceil(scale / TICK) }, tick)));
}

import "./lanes.css";

import { useState } from "preact/hooks";

import type { ImportedRun } from "../../api/answers";
import { cssPercent, duration, timestamp } from "../../lib/format";
import { shortPaths } from "../../lib/paths";
import { bundleHref } from "../../lib/route";
import { useWindowEvent } from "../../lib/useWindowEvent";
import { arrange, type Bar, type Scale, scaleFor, type Team, teamsOf, ticksOf } from "./layout";

/** As in lanes.css. */
const NARROW_BELOW = 760;
const STATUSES = ["ok", "failed", "incomplete"];

/** Runs over time: a group for each project, a lane for each agent, and subagents below their parent. */
export function Lanes({ runs }: { runs: ImportedRun[] }) {
  const [isNarrow, setNarrow] = useState(innerWidth < NARROW_BELOW);
  useWindowEvent("resize", () => setNarrow(innerWidth < NARROW_BELOW));
  const scale = scaleFor(runs, isNarrow);
  const projects = Map.groupBy(teamsOf(runs), ({ lead }) => lead.project);
  const names = shortPaths(projects.keys());

  return (
    <>
      <Legend />
      <div class="lanes">
        <Ticks scale={scale} />
        {[...projects].map(([project, teams]) => (
          <section key={project} class="project">
            <h2 title={project}>
              <bdi>{names.get(project) || "No project"}</bdi>
            </h2>
            <div>
              {[...Map.groupBy(teams, ({ lead }) => lead.bundle.agent)].map(([agent, teams]) => (
                <div key={agent} class="lane">
                  <span class="kind">{agent}</span>
                  <Bars teams={teams} scale={scale} />
                </div>
              ))}
            </div>
          </section>
        ))}
      </div>
    </>
  );
}

function Legend() {
  return (
    <ul class="meta legend" aria-label="Legend">
      {STATUSES.map((status) => (
        <li data-status={status}>
          <i /> {status}
        </li>
      ))}
      <li class="subagent" data-status="ok">
        <i /> subagent
      </li>
    </ul>
  );
}

function Ticks({ scale }: { scale: Scale }) {
  return (
    <div class="lane scale">
      <div class="runs">
        {ticksOf(scale).map(({ place, date, time }) => (
          <span style={{ left: cssPercent(place) }}>
            {date}
            <span class="faint">{time}Z</span>
          </span>
        ))}
      </div>
    </div>
  );
}

function Bars({ teams, scale }: { teams: Team[]; scale: Scale }) {
  const bars = arrange(teams, scale);
  return (
    <div class="runs" style={{ "--rows": Math.max(...bars.map(({ row }) => row)) + 1 }}>
      {bars.map((bar) => (
        <RunBar key={bar.run.bundle.id} bar={bar} />
      ))}
    </div>
  );
}

function RunBar({ bar: { run, row, left, width, right } }: { bar: Bar }) {
  const { id, name, status, started, ended } = run.bundle;
  const title = run.subagent ? `Subagent: ${name}` : name;
  const description = `${title}\n${status}, ${timestamp(started)}, ${duration(ended - started)}`;
  return (
    <a
      class={run.subagent ? "run subagent" : "run"}
      href={bundleHref(id)}
      title={description}
      aria-label={description}
      style={{ left: cssPercent(left), width: cssPercent(right - left), "--row": row }}
      data-status={status}
      data-item
    >
      <i style={{ width: cssPercent(width / (right - left)) }} />
      <bdi class="line">{name}</bdi>
    </a>
  );
}

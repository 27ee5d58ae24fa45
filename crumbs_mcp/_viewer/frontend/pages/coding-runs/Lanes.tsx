import "./lanes.css";

import type { ImportedRun } from "../../api/answers";
import { cssPercent, dateAndTime, duration, folderName, timestamp } from "../../lib/format";
import { bundleHref } from "../../lib/route";
import { arrange, type Bar, type Scale, scaleFor, type Team, teamsOf } from "./layout";

/** The agents take turns in the colours of these families. */
const COLOURS = ["tool", "http", "model", "db", "ui", "change"];
const TICK_SPACING = 0.125;

/** Runs over time: a group for each project, a lane for each agent, and subagents below their parent. */
export function Lanes({ runs }: { runs: ImportedRun[] }) {
  const scale = scaleFor(runs);
  const agents = [...new Set(runs.map(({ bundle }) => bundle.agent))].sort();
  const projects = Map.groupBy(teamsOf(runs), ({ lead }) => lead.project);

  return (
    <div class="lanes">
      <div class="chart-width">
        <Ticks scale={scale} />
        {[...projects].map(([project, teams]) => (
          <section class="project">
            <ProjectName path={project} />
            <div>
              {[...Map.groupBy(teams, ({ lead }) => lead.bundle.agent)].map(([agent, teams]) => (
                <div class="lane" data-family={COLOURS[agents.indexOf(agent) % COLOURS.length]}>
                  <span class="kind">{agent}</span>
                  <Bars teams={teams} scale={scale} />
                </div>
              ))}
            </div>
          </section>
        ))}
      </div>
    </div>
  );
}

function ProjectName({ path }: { path: string }) {
  return (
    <h2 title={path}>
      <span class="line">{folderName(path) || "No project"}</span>
      <span class="faint line path">
        <bdi>{path}</bdi>
      </span>
    </h2>
  );
}

function Ticks({ scale }: { scale: Scale }) {
  const places = Array.from({ length: Math.ceil(scale.end / TICK_SPACING) }, (_, index) => index * TICK_SPACING);
  return (
    <div class="lane scale">
      <span />
      <div class="runs">
        {places.map((place) => {
          const [date, time] = dateAndTime(scale.timeAt(place));
          return (
            <span style={{ left: cssPercent(place) }}>
              {date}
              <span class="faint">{time.slice(0, 5)}Z</span>
            </span>
          );
        })}
      </div>
    </div>
  );
}

function Bars({ teams, scale }: { teams: Team[]; scale: Scale }) {
  const bars = arrange(teams, scale);
  return (
    <div class="runs" style={{ "--rows": Math.max(...bars.map(({ row }) => row)) + 1 }}>
      {bars.map((bar) => (
        <RunBar bar={bar} labelled={scale.labelWidth > 0} />
      ))}
    </div>
  );
}

function RunBar({ bar: { run, row, left, width, right }, labelled }: { bar: Bar; labelled: boolean }) {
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
      {labelled && <bdi class="line">{name}</bdi>}
    </a>
  );
}

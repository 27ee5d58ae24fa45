import { EventLink } from "../../components/Text";
import { shortId, timestamp } from "../../lib/format";
import { Chart } from "./Chart";
import { amount, type Drift, type DriftChange } from "./drift";

const PARTS_SHOWN = 12;
const SMALLEST_P = 1e-9;

export function ChangeCard({ change, rank, drift }: { change: DriftChange; rank: number; drift: Drift }) {
  const owner = change.agent ?? change.service;
  const deploys = drift.deploys.filter(({ service }) => [change.service, change.inherited_from].includes(service));
  const sampled = drift.baseline.sampled || drift.recent.sampled;

  return (
    <section class="drifted">
      <header>
        <h2>
          <span class="rank">{rank}</span>
          <bdi>{change.feature}</bdi>
        </h2>
        <p class="shift">
          <Shift {...change} /> <small>{measure(change.unit)}</small>
        </p>
      </header>
      <div class="meta">
        {owner && <span>{owner}</span>}
        {change.operation && <span>{change.operation}</span>}
        <span>{change.since ? `since ${timestamp(change.since)}` : "the runs have no times"}</span>
        <span>{change.p < SMALLEST_P ? `p < ${SMALLEST_P}` : `p = ${change.p.toExponential(0)}`}</span>
        {change.inherited_from && <span class="chip">probably inherited from {change.inherited_from}</span>}
      </div>
      {change.parts.length > 0 && (
        <ul class="parts">
          {change.parts.slice(0, PARTS_SHOWN).map((part) => (
            <li>
              <bdi class="recorded">{part.value}</bdi> <Shift {...part} unit={change.unit} />
            </li>
          ))}
        </ul>
      )}
      {change.series.length > 0 && <Chart change={change} deploys={deploys} />}
      <div class="meta">
        <Examples label={sampled ? "First affected in the sample" : "First affected"} runs={change.bundles} />
        {change.baseline_bundle && <Examples label="Before" runs={[change.baseline_bundle]} />}
      </div>
    </section>
  );
}

function measure(unit: string): string {
  if (unit === "share") return "of runs";
  return unit === "ms" ? "median" : `${unit}, median`;
}

function Shift({ before, after, unit }: { before: number; after: number; unit: string }) {
  return (
    <>
      {amount(before, unit)} <span class="faint">→</span> <strong>{amount(after, unit)}</strong>
    </>
  );
}

function Examples({ label, runs }: { label: string; runs: DriftChange["bundles"] }) {
  return (
    <span>
      {label}
      {runs.map(({ id, seq }) => [" ", <EventLink bundle={id} seq={seq} label={shortId(id)} />])}
    </span>
  );
}

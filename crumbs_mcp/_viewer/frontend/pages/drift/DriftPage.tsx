import "./drift.css";

import type { DriftReport } from "../../api/answers";
import { useFacets, useKeptAnswer } from "../../api/useKeptAnswer";
import { Await, AwaitPage } from "../../components/Await";
import { Empty } from "../../components/Empty";
import { Filters } from "../../components/Filters";
import { Page } from "../../components/Page";
import { ShowMore } from "../../components/ShowMore";
import { Notices } from "../../components/Text";
import { TextField } from "../../components/TextField";
import { count, timestamp } from "../../lib/format";
import { navigate, type Params, pick } from "../../lib/route";
import { ChangeCard } from "./ChangeCard";
import type { Drift } from "./drift";

const FILTERS = ["environment", "agent", "service"] as const;
const WINDOW_HINTS = { baseline: "Baseline: 7d..1d, tag:NAME", recent: "Recent: 1d, release:NAME" };

export function DriftPage({ params }: { params: Params }) {
  const filters = pick(params, [...FILTERS, ...Object.keys(WINDOW_HINTS)]);
  const facets = useFacets();
  const report = useKeptAnswer("drift", filters);
  const windowFields = Object.entries(WINDOW_HINTS).map(([name, hint]) => (
    <TextField
      label={name}
      placeholder={hint}
      size={26}
      value={filters[name]}
      onCommit={(value) => navigate("drift", { ...filters, [name]: value })}
    />
  ));

  return (
    <AwaitPage answer={facets}>
      {(facets) => (
        <Page
          title="Drift"
          subtitle="Unless you name the windows, the newest 50 runs are compared with the 200 before them."
          toolbar={[<Filters page="drift" params={filters} facets={facets} names={FILTERS} />, windowFields]}
        >
          <Await answer={report}>{(report) => <Report report={report} />}</Await>
        </Page>
      )}
    </AwaitPage>
  );
}

function Report({ report: { drift, notes } }: { report: DriftReport }) {
  return (
    <>
      <div class="meta">
        <WindowKey name="baseline" window={drift.baseline} />
        <WindowKey name="recent" window={drift.recent} />
      </div>
      {drift.verdict === "no_drift" && (
        <Empty title="No drift">Nothing differs by more than chance would explain, at alpha {drift.alpha}.</Empty>
      )}
      {drift.verdict === "too_few_runs" && <Empty title="Too few runs to tell" />}
      <Notices notices={notes} />
      <ShowMore items={drift.changes} batch={10} keptAs="changes">
        {(change, index) => <ChangeCard change={change} rank={index + 1} drift={drift} />}
      </ShowMore>
    </>
  );
}

function WindowKey({ name, window: { runs, start, end } }: { name: string; window: Drift["recent"] }) {
  return (
    <span class={`key ${name}`}>
      <strong>{name}</strong> {count(runs, "run")}
      {start && end && `, ${timestamp(start)} to ${timestamp(end)}`}
    </span>
  );
}

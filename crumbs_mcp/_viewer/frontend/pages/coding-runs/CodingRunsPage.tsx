import type { CodingRuns } from "../../api/answers";
import { useAnswer } from "../../api/useAnswer";
import { Await, AwaitPage } from "../../components/Await";
import { Empty } from "../../components/Empty";
import { Filters } from "../../components/Filters";
import { Page } from "../../components/Page";
import { count } from "../../lib/format";
import { type Params, pick } from "../../lib/route";
import { Lanes } from "./Lanes";

const FILTERS = ["agent", "project", "since"] as const;

export function CodingRunsPage({ params }: { params: Params }) {
  const filters = pick(params, FILTERS);
  const facets = useAnswer("facets");
  const found = useAnswer("coding_runs", filters);

  return (
    <AwaitPage answer={facets}>
      {(facets) => (
        <Page
          title="Coding runs"
          subtitle={found.data && subtitle(found.data)}
          toolbar={<Filters page="agents" params={filters} facets={facets} names={FILTERS} />}
        >
          <Await answer={found}>{({ runs }) => (runs.length > 0 ? <Lanes runs={runs} /> : <NoRuns />)}</Await>
        </Page>
      )}
    </AwaitPage>
  );
}

function subtitle({ runs, truncated }: CodingRuns): string {
  if (runs.length === 0) return "";
  return `${truncated ? "The newest " : ""}${count(runs.length, "run")}. Hours in which none was going on are folded.`;
}

function NoRuns() {
  return (
    <Empty title="No coding runs to show">
      <code>crumbs import --agents</code> reads those of Claude Code, Codex, Gemini, Copilot, OpenCode and Cursor.
    </Empty>
  );
}

import type { CodingRuns, Facets } from "../../api/answers";
import { useFacets, useLiveAnswer } from "../../api/useKeptAnswer";
import { Await, AwaitPage } from "../../components/Await";
import { Empty, NothingMatches } from "../../components/Empty";
import { Filters } from "../../components/Filters";
import { Page } from "../../components/Page";
import { count } from "../../lib/format";
import { href, type Params, pick } from "../../lib/route";
import { Lanes } from "./Lanes";

const FILTERS = ["agent", "project", "since"] as const;

export function CodingRunsPage({ params }: { params: Params }) {
  const filters = pick(params, FILTERS);
  const facets = useFacets();
  const found = useLiveAnswer("coding_runs", filters);
  const menus = { agent: found.data?.agents, project: found.data?.projects };

  return (
    <AwaitPage answer={facets}>
      {(facets) => (
        <Page
          title="Coding runs"
          subtitle={found.data && subtitle(found.data)}
          toolbar={
            menus.agent?.length !== 0 && <Filters page="agents" params={filters} facets={menus} names={FILTERS} />
          }
        >
          <Await answer={found}>{(found) => <Runs found={found} facets={facets} />}</Await>
        </Page>
      )}
    </AwaitPage>
  );
}

function subtitle({ runs, truncated }: CodingRuns): string {
  if (runs.length === 0) return "";
  return `${truncated ? "The newest " : ""}${count(runs.length, "run")}. Hours in which none was going on are folded.`;
}

function Runs({ found: { runs, agents }, facets }: { found: CodingRuns; facets: Facets }) {
  if (runs.length > 0) return <Lanes runs={runs} />;
  if (agents.length > 0) return <NothingMatches what="run" clear={href("agents")} />;
  return (
    <Empty title="No coding run is imported yet">
      <code>{["crumbs import --agents", facets.dir_option].filter(Boolean).join(" ")}</code> reads those of Claude Code,
      Codex, Gemini, Copilot, OpenCode and Cursor.
      {!facets.dir_option && (
        <>
          {" "}
          Then <code>crumbs push</code> sends them here.
        </>
      )}
    </Empty>
  );
}

import "./search.css";

import type { MatchRow, SearchAnswer } from "../../api/answers";
import { useFacets, useKeptAnswer } from "../../api/useKeptAnswer";
import { Await, AwaitPage } from "../../components/Await";
import { KindBadge, StatusBadge } from "../../components/Badges";
import { Card } from "../../components/Card";
import { Empty } from "../../components/Empty";
import { Filters } from "../../components/Filters";
import { Origin } from "../../components/Origin";
import { Page } from "../../components/Page";
import { Pages } from "../../components/Pages";
import { Remark } from "../../components/Remark";
import { count, shortId, withArrows } from "../../lib/format";
import { bundleHref, href, type Params, pick } from "../../lib/route";

const FILTERS = ["status", "environment", "route", "service", "agent", "project", "tag", "session", "since"] as const;
const STATUSES = ["failed", "ok", "incomplete"];
const LONGEST_SUBTITLE = 300;

export function SearchPage({ params }: { params: Params }) {
  const search = pick(params, ["query", ...FILTERS]);
  const facets = useFacets();
  const found = useKeptAnswer("search", search);

  return (
    <AwaitPage answer={facets}>
      {(facets) => (
        <Page
          title="Search"
          subtitle={search.query?.slice(0, LONGEST_SUBTITLE)}
          toolbar={<Filters page="search" params={search} facets={{ ...facets, status: STATUSES }} names={FILTERS} />}
        >
          <Await answer={found}>{(found) => <Results found={found} search={search} />}</Await>
        </Page>
      )}
    </AwaitPage>
  );
}

function Results({ found, search }: { found: SearchAnswer; search: Params }) {
  if (found.matches.length === 0) {
    return (
      <Empty title="Nothing matches">
        {FILTERS.some((name) => search[name]) ? (
          <a href={href("search", { query: search.query })}>Clear the filters</a>
        ) : (
          "Try a word of the route or of the error."
        )}
      </Empty>
    );
  }
  return (
    <>
      <p class="meta">{describe(found)}</p>
      <div class="cards">
        <Pages question="search" params={search} first={found} more="Show more">
          {({ matches }) => matches.map((match) => <Match match={match} />)}
        </Pages>
      </div>
    </>
  );
}

function describe({ exact, total }: SearchAnswer): string {
  if (!exact) return "No event has every word. These runs have some of them, the best first.";
  const order = "A few runs that failed or have a finding come first, and then the newest.";
  return total ? `${count(total[0], "match", "matches")} in ${count(total[1], "bundle")}. ${order}` : order;
}

function Match({ match: { bundle, finding, seq, ts, kind, name, snippet } }: { match: MatchRow }) {
  const isRepeated = bundle.name.startsWith(name) || snippet.join("").includes(name);
  const about = (
    <>
      <Origin bundle={bundle} />
      <code class="line">{`${shortId(bundle.id)}:e${seq}`}</code>
    </>
  );
  return (
    <Card class="match" time={ts} about={about}>
      <StatusBadge status={bundle.status} />
      <a href={bundleHref(bundle.id, seq)} title={bundle.title} data-item>
        <span class="line headline">{withArrows(bundle.title) || "No name"}</span>
        <Remark label="finding" parts={finding} />
        <span class="line snippet">
          <KindBadge kind={kind} /> {!isRepeated && <bdi class="event-name">{name}</bdi>}{" "}
          <bdi>{snippet.map((piece, index) => (index % 2 === 1 ? <mark>{piece}</mark> : piece))}</bdi>
        </span>
      </a>
    </Card>
  );
}

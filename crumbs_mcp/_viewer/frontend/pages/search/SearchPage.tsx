import "./search.css";

import type { Match, Matches } from "../../api/answers";
import { useFacets, useKeptAnswer } from "../../api/useKeptAnswer";
import { Await, AwaitPage } from "../../components/Await";
import { KindBadge } from "../../components/Badges";
import { Card } from "../../components/Card";
import { Empty } from "../../components/Empty";
import { Filters } from "../../components/Filters";
import { Page } from "../../components/Page";
import { Pages } from "../../components/Pages";
import { shortId } from "../../lib/format";
import { bundleHref, type Params, pick } from "../../lib/route";

const FILTERS = ["agent", "project", "tag", "since"] as const;
const WORD = /[\p{L}\p{N}]+/gu;

export function SearchPage({ params }: { params: Params }) {
  const search = pick(params, ["query", ...FILTERS]);
  const facets = useFacets();
  const found = useKeptAnswer("search", search);

  return (
    <AwaitPage answer={facets}>
      {(facets) => (
        <Page
          title="Search"
          subtitle={search.query}
          toolbar={<Filters page="search" params={search} facets={facets} names={FILTERS} />}
        >
          <Await answer={found}>{(found) => <Results found={found} search={search} />}</Await>
        </Page>
      )}
    </AwaitPage>
  );
}

function Results({ found, search }: { found: Matches; search: Params }) {
  if (found.matches.length === 0) {
    return <Empty title="No event matches">Whole words are matched, and an event must have all of them.</Empty>;
  }
  return (
    <div class="cards">
      <Pages question="search" params={search} first={found} more="Show more">
        {({ matches }) => matches.map((match) => <MatchRow match={match} query={search.query ?? ""} />)}
      </Pages>
    </div>
  );
}

function MatchRow({ match: { id, seq, ts, kind, name, snippet }, query }: { match: Match; query: string }) {
  return (
    <Card class="match" time={ts} about={<code>{`${shortId(id)}:e${seq}`}</code>}>
      <KindBadge kind={kind} />
      <a href={bundleHref(id, seq)} data-item>
        <span class="line">{name || kind}</span>
        <bdi class="line snippet">{highlight(snippet, query)}</bdi>
      </a>
    </Card>
  );
}

function highlight(text: string, query: string) {
  const words = query.match(WORD);
  if (!words) return text;
  // Splitting on a group puts the matches at the odd places.
  const pieces = text.split(new RegExp(`(${words.join("|")})`, "i"));
  return pieces.map((piece, index) => (index % 2 === 1 ? <mark>{piece}</mark> : piece));
}

import "./library.css";

import type { Facets, Listing } from "../../api/answers";
import { evidence } from "../../api/evidence";
import { useAnswer } from "../../api/useAnswer";
import { Await, AwaitPage } from "../../components/Await";
import { Tag } from "../../components/Badges";
import { Empty } from "../../components/Empty";
import { Filters } from "../../components/Filters";
import { Page } from "../../components/Page";
import { Reveal, ShowMore } from "../../components/ShowMore";
import { count, grouped } from "../../lib/format";
import { sum } from "../../lib/numbers";
import { href, type Params, pick, toQuery } from "../../lib/route";
import { BundleRow } from "./BundleRow";

const FILTERS = ["service", "agent", "tag", "session", "since"] as const;
const TAGS_SHOWN = 8;
const PROBLEMS_SHOWN = 3;

export function LibraryPage({ params }: { params: Params }) {
  const filters = pick(params, ["status", ...FILTERS]);
  const facets = useAnswer("facets");
  const listing = useAnswer("list", filters);

  return (
    <AwaitPage answer={facets}>
      {(facets) => {
        const total = sum(Object.values(facets.statuses));
        const toolbar = total > 0 && <Toolbar facets={facets} filters={filters} total={total} />;
        return (
          <Page title="Library" subtitle={facets.store} toolbar={toolbar}>
            <Await answer={listing}>{(listing) => <Results listing={listing} filters={filters} total={total} />}</Await>
          </Page>
        );
      }}
    </AwaitPage>
  );
}

export function ExportedLibraryPage() {
  const bundles = evidence?.chosen ?? [];
  return (
    <Page title="Library" subtitle={`${count(bundles.length, "bundle")} in this file`}>
      <div class="cards">
        <ShowMore items={bundles} batch={200}>
          {(bundle) => <BundleRow bundle={bundle} />}
        </ShowMore>
      </div>
    </Page>
  );
}

function Toolbar({ facets, filters, total }: { facets: Facets; filters: Params; total: number }) {
  const counts = { "": total, ...facets.statuses };
  return (
    <>
      <nav class="segments" aria-label="Status">
        {Object.entries(counts).map(([status, bundles]) => (
          <a href={href("library", { ...filters, status })} aria-current={status === (filters.status ?? "")}>
            {status || "all"}
            <span class="faint">{grouped(bundles)}</span>
          </a>
        ))}
      </nav>
      <Filters page="library" params={filters} facets={facets} names={FILTERS} />
      {facets.tag.slice(0, TAGS_SHOWN).map((tag) => (
        <Tag tag={tag} filters={filters} />
      ))}
    </>
  );
}

function Results({ listing, filters, total }: { listing: Listing; filters: Params; total: number }) {
  return (
    <>
      {listing.problems.slice(0, PROBLEMS_SHOWN).map((problem) => (
        <p class="notice">{problem}</p>
      ))}
      {listing.bundles.length > 0 ? (
        <div class="cards" key={toQuery(filters)}>
          <Rows listing={listing} filters={filters} />
        </div>
      ) : (
        <NoBundles storeIsEmpty={total === 0} />
      )}
    </>
  );
}

function Rows({ listing: { bundles, cursor }, filters }: { listing: Listing; filters: Params }) {
  return (
    <>
      {bundles.map((bundle) => (
        <BundleRow key={bundle.id} bundle={bundle} repeats={bundle.count} filters={filters} />
      ))}
      {cursor && (
        <Reveal label="Show older">
          <OlderRows filters={filters} cursor={cursor} />
        </Reveal>
      )}
    </>
  );
}

function OlderRows({ filters, cursor }: { filters: Params; cursor: string }) {
  const listing = useAnswer("list", { ...filters, cursor });
  return <Await answer={listing}>{(listing) => <Rows listing={listing} filters={filters} />}</Await>;
}

function NoBundles({ storeIsEmpty }: { storeIsEmpty: boolean }) {
  return storeIsEmpty ? (
    <Empty title="Nothing is recorded yet">
      Start a program with <code>crumbs run -- COMMAND</code>, or try <code>crumbs demo</code>.
    </Empty>
  ) : (
    <Empty title="No bundle matches">
      <a href={href("library")}>Clear the filters</a>
    </Empty>
  );
}

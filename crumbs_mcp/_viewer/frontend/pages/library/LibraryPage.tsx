import "./library.css";

import type { Answers, Facets, LibraryAnswer } from "../../api/answers";
import { evidence } from "../../api/evidence";
import { useFacets, useLiveAnswer } from "../../api/useKeptAnswer";
import { Await, AwaitPage } from "../../components/Await";
import { Tag } from "../../components/Badges";
import { Empty, NothingMatches } from "../../components/Empty";
import { Filters } from "../../components/Filters";
import { Page } from "../../components/Page";
import { Pages } from "../../components/Pages";
import { ShowMore } from "../../components/ShowMore";
import { Notices } from "../../components/Text";
import { count, grouped } from "../../lib/format";
import { sum } from "../../lib/numbers";
import { href, type Params, pick } from "../../lib/route";
import { currentVisit } from "../../lib/visit";
import { BundleRow } from "./BundleRow";
import { NothingRecorded } from "./NothingRecorded";

const FILTERS = ["environment", "route", "service", "agent", "tag", "session", "since", "until"] as const;
const TAGS_SHOWN = 8;

type Counts = Answers["counts"];

export function LibraryPage({ params }: { params: Params }) {
  const filters = pick(params, ["status", "findings", ...FILTERS]);
  const facets = useFacets();
  const counts = useLiveAnswer("counts", pick(params, FILTERS));
  const listing = useLiveAnswer("list", filters, rowsMayMove);
  const isKnown = !counts.pending && !listing.pending;
  const added = isKnown && counts.data && listing.data ? countOf(counts.data, filters.status) - listing.data.total : 0;

  return (
    <AwaitPage answer={facets}>
      {(facets) => {
        const toolbar = !facets.empty && <Toolbar facets={facets} filters={filters} counts={counts.data} />;
        return (
          <Page title="Library" subtitle={facets.store} toolbar={toolbar}>
            <NewRuns added={added} onShow={listing.renew} />
            <Await answer={listing}>
              {(listing) => <Results listing={listing} filters={filters} facets={facets} />}
            </Await>
          </Page>
        );
      }}
    </AwaitPage>
  );
}

/** Rows must not move under a reader who has scrolled, points at one, or has repeats open. */
function rowsMayMove(): boolean {
  return currentVisit().scrollY === 0 && !document.querySelector(".cards:hover, .repeats");
}

export function ExportedLibraryPage() {
  const bundles = evidence?.chosen ?? [];
  return (
    <Page title="Library" subtitle={`${count(bundles.length, "bundle")} in this file`}>
      <div class="cards">
        <ShowMore items={bundles} batch={200} keptAs="bundles">
          {(bundle) => <BundleRow bundle={bundle} />}
        </ShowMore>
      </div>
    </Page>
  );
}

/** Findings are worked out for one page at a time, so runs that have one cannot be counted. */
function Toolbar({ facets, filters, counts }: { facets: Facets; filters: Params; counts: Counts | undefined }) {
  return (
    <>
      <nav class="segments" aria-label="Status">
        {["", ...Object.keys(counts ?? {})].map((status) => (
          <a href={href("library", { ...filters, status })} aria-current={status === (filters.status ?? "")}>
            {status || "all"}
            {counts && !filters.findings && <span class="faint">{grouped(countOf(counts, status))}</span>}
          </a>
        ))}
      </nav>
      <a
        class={filters.findings ? "switch set" : "switch"}
        href={href("library", { ...filters, findings: filters.findings ? "" : "1" })}
        aria-current={Boolean(filters.findings)}
        title="Only runs that failed, and those that seemed to pass but have a finding"
      >
        With findings
      </a>
      <Filters page="library" params={filters} facets={facets} names={FILTERS} />
      {facets.tag.slice(0, TAGS_SHOWN).map((tag) => (
        <Tag tag={tag} filters={filters} />
      ))}
    </>
  );
}

function countOf(counts: Counts, status: string | undefined): number {
  return status ? (counts[status] ?? 0) : sum(Object.values(counts));
}

function NewRuns({ added, onShow }: { added: number; onShow: () => void }) {
  function show() {
    scrollTo(0, 0);
    onShow();
  }

  return (
    <div class="newer" aria-live="polite">
      {added > 0 && (
        <button type="button" class="primary" onClick={show}>
          Show {count(added, "new run")}
        </button>
      )}
    </div>
  );
}

function Results({ listing, filters, facets }: { listing: LibraryAnswer; filters: Params; facets: Facets }) {
  const rows = ({ bundles }: LibraryAnswer) =>
    bundles.map(({ row, remark }) => <BundleRow key={row.id} bundle={row} remark={remark} filters={filters} />);
  const none = facets.empty ? (
    <NothingRecorded facets={facets} />
  ) : (
    <NothingMatches what="bundle" clear={href("library")} />
  );
  return (
    <>
      <Notices notices={listing.problems} />
      {listing.bundles.length > 0 || listing.cursor ? (
        <div class="cards">
          {listing.bundles.length === 0 && <Empty title="The newest runs have no finding" />}
          <Pages question="list" params={filters} first={listing} more="Show older">
            {rows}
          </Pages>
        </div>
      ) : (
        none
      )}
    </>
  );
}

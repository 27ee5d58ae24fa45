import type { BundleCard, BundleRow as Listed } from "../../api/answers";
import { StatusBadge, Tag } from "../../components/Badges";
import { Card } from "../../components/Card";
import { Origin } from "../../components/Origin";
import { LoadedPages } from "../../components/Pages";
import { Remark } from "../../components/Remark";
import type { Part } from "../../components/Text";
import { count, shortId, withArrows } from "../../lib/format";
import { bundleHref, type Params } from "../../lib/route";
import { useKept } from "../../lib/visit";

const TAGS_SHOWN = 4;

interface Props {
  bundle: BundleCard | Listed;
  remark?: Part[];
  filters?: Params;
}

export function BundleRow({ bundle, remark = [], filters }: Props) {
  const listed = "count" in bundle ? bundle : undefined;
  const repeats = listed?.count ?? 1;
  const [expanded = false, setExpanded] = useKept<boolean>(`repeats of ${bundle.id}`);
  const about = (
    <>
      <Origin bundle={bundle} />
      <span>{count(bundle.events, "event")}</span>
      <code class="line">{shortId(bundle.id)}</code>
    </>
  );

  return (
    <>
      <Card time={bundle.started} about={about}>
        <StatusBadge status={bundle.status} />
        <a href={bundleHref(bundle.id)} title={bundle.title} data-item>
          <span class="line headline">{withArrows(bundle.title) || "No name"}</span>
          <Remark label={listed?.finding ? "finding" : listed?.standing?.state} parts={remark} />
        </a>
        <span class="labels">
          {repeats > 1 && (
            <button
              type="button"
              class="chip times"
              title="Show the repeats"
              aria-expanded={expanded}
              onClick={() => setExpanded(!expanded)}
            >
              ×{repeats}
            </button>
          )}
          {bundle.tags.slice(0, TAGS_SHOWN).map((tag) => (
            <Tag tag={tag} filters={filters} />
          ))}
        </span>
      </Card>
      {expanded && repeats > 1 && <Repeats id={bundle.id} filters={filters} />}
    </>
  );
}

function Repeats({ id, filters }: { id: string; filters?: Params }) {
  return (
    <div class="repeats">
      <LoadedPages question="repeats" params={{ ...filters, findings: undefined, id }} more="Show older repeats">
        {({ bundles }) => bundles.map((bundle) => <BundleRow key={bundle.id} bundle={bundle} filters={filters} />)}
      </LoadedPages>
    </div>
  );
}

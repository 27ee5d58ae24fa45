import { useState } from "preact/hooks";

import type { BundleCard, Listing } from "../../api/answers";
import { useAnswer } from "../../api/useAnswer";
import { Await } from "../../components/Await";
import { StatusBadge, Tag } from "../../components/Badges";
import { Card } from "../../components/Card";
import { ShowMore } from "../../components/ShowMore";
import { count, shortId, withArrows } from "../../lib/format";
import { bundleHref, type Params } from "../../lib/route";

const TAGS_SHOWN = 4;

interface Props {
  bundle: BundleCard | Listing["bundles"][number];
  /** How many bundles failed in the same way, this one included. */
  repeats?: number;
  filters?: Params;
}

export function BundleRow({ bundle, repeats = 1, filters }: Props) {
  const [expanded, setExpanded] = useState(false);
  const about = (
    <>
      <span class="line">{bundle.agent ?? bundle.service}</span>
      <span>{count(bundle.events, "event")}</span>
      <code class="line">{shortId(bundle.id)}</code>
    </>
  );

  return (
    <>
      <Card time={bundle.started} about={about}>
        <StatusBadge status={bundle.status} />
        <a class="line" href={bundleHref(bundle.id)} title={bundle.title} data-item>
          {withArrows(bundle.title) || "No name"}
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
      {expanded && <Repeats id={bundle.id} />}
    </>
  );
}

function Repeats({ id }: { id: string }) {
  const repeats = useAnswer("repeats", { id });
  return (
    <div class="repeats">
      <Await answer={repeats}>
        {(bundles) => (
          <ShowMore items={bundles} batch={10}>
            {(bundle) => <BundleRow bundle={bundle} />}
          </ShowMore>
        )}
      </Await>
    </div>
  );
}

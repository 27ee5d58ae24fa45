import { useAnswer } from "../../../api/useAnswer";
import { Await } from "../../../components/Await";
import { Empty } from "../../../components/Empty";
import { ShowMore } from "../../../components/ShowMore";
import { EventLink } from "../../../components/Text";
import { clock } from "../../../lib/format";
import type { Bundle, BundleEvent } from "../bundle";
import { FileDiff } from "../values/FileDiff";
import { RowDiff } from "../values/RowDiff";

/** All the changes that a bundle made to rows and files, in order. */
export function Changes({ bundle }: { bundle: Bundle }) {
  const edits = bundle.events.filter((event) => event.edit);
  return (
    <div class="scroller">
      {edits.length === 0 && <Empty title="No change to a row or a file was recorded" />}
      <ShowMore items={edits} batch={20}>
        {(event) => <Change bundle={bundle} event={event} />}
      </ShowMore>
    </div>
  );
}

function Change({ bundle, event: { seq, at } }: { bundle: Bundle; event: BundleEvent }) {
  const detail = useAnswer("event", { id: bundle.id, e: String(seq) });
  return (
    <div class="change">
      <div class="meta">
        <EventLink seq={seq} />
        {at !== null && <span>{clock(at, bundle.duration)}</span>}
      </div>
      <Await answer={detail}>
        {(event) =>
          event.kind === "db.row" ? <RowDiff event={event} /> : <FileDiff event={event} project={bundle.card.project} />
        }
      </Await>
    </div>
  );
}

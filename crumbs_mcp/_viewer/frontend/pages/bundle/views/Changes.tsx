import { useCallback, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

import type { EventDetail } from "../../../api/answers";
import { ask } from "../../../api/client";
import { useLoaded } from "../../../api/useAnswer";
import { Await } from "../../../components/Await";
import { Empty } from "../../../components/Empty";
import { MoreButton } from "../../../components/ShowMore";
import { EventLink } from "../../../components/Text";
import { clock, grouped } from "../../../lib/format";
import type { Bundle, BundleEvent } from "../bundle";
import { FileDiff } from "../values/FileDiff";
import { RowDiff } from "../values/RowDiff";

const BATCH = 20;

interface Props {
  bundle: Bundle;
  selected: BundleEvent | undefined;
}

/** All the changes that a bundle made to rows and files, in order. The selected one is kept in sight. */
export function Changes({ bundle, selected }: Props) {
  const edits = useMemo(() => bundle.events.filter((event) => event.edit), [bundle]);
  const place = selected?.edit ? edits.indexOf(selected) : -1;
  const start = Math.max(0, place - (place % BATCH));
  const [{ from, to }, setShown] = useState({ from: start, to: start + BATCH });
  if (place >= 0 && (place < from || place >= to)) setShown({ from: start, to: start + BATCH });

  const starts = Array.from({ length: (to - from) / BATCH }, (_, index) => from + index * BATCH);
  return (
    <div class="scroller">
      {edits.length === 0 && <Empty title="No change to a row or a file was recorded" />}
      {from > 0 && (
        <MoreButton label={`Show earlier (${grouped(from)})`} onClick={() => setShown({ from: from - BATCH, to })} />
      )}
      {starts.map((start) => (
        <Batch key={start} bundle={bundle} selected={selected} edits={edits} start={start} />
      ))}
      {to < edits.length && (
        <MoreButton
          label={`Show more (${grouped(edits.length - to)} left)`}
          onClick={() => setShown({ from, to: to + BATCH })}
        />
      )}
    </div>
  );
}

/** The changes of a batch appear together, so that none pushes the selected one out of sight afterwards. */
function Batch({ bundle, selected, edits, start }: Props & { edits: BundleEvent[]; start: number }) {
  const load = useCallback(() => {
    const withDetail = async (event: BundleEvent) => ({
      event,
      detail: await ask("event", { id: bundle.id, e: String(event.seq) }),
    });
    return Promise.all(edits.slice(start, start + BATCH).map(withDetail));
  }, [bundle, edits, start]);
  return (
    <Await answer={useLoaded(load)}>
      {(changes) =>
        changes.map((change) => <Change bundle={bundle} {...change} isSelected={change.event.seq === selected?.seq} />)
      }
    </Await>
  );
}

function Change(props: { bundle: Bundle; event: BundleEvent; detail: EventDetail; isSelected: boolean }) {
  const { bundle, event, detail, isSelected } = props;
  const element = useRef<HTMLDivElement>(null);
  const diff = useMemo(
    () =>
      detail.kind === "db.row" ? <RowDiff event={detail} /> : <FileDiff event={detail} project={bundle.card.project} />,
    [bundle, detail],
  );

  useLayoutEffect(() => {
    if (isSelected) element.current?.scrollIntoView({ block: "nearest" });
  }, [isSelected]);

  return (
    <div ref={element} class="change" aria-current={isSelected}>
      <div class="meta">
        <EventLink seq={event.seq} />
        {event.at !== null && <span>{clock(event.at, bundle.duration)}</span>}
      </div>
      {diff}
    </div>
  );
}

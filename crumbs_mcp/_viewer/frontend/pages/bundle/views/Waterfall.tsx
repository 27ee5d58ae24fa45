import "./rows.css";

import { useMemo } from "preact/hooks";

import { KindBadge } from "../../../components/Badges";
import { FilterBox } from "../../../components/FilterBox";
import { type Part, Text } from "../../../components/Text";
import { VirtualList } from "../../../components/VirtualList";
import { familyOf } from "../../../lib/family";
import { clock, cssPercent, duration, MINUTE, SECOND } from "../../../lib/format";
import { foldedAxis, type Period, type TimeAxis } from "../../../lib/timeAxis";
import { useMatching } from "../../../lib/useMatching";
import { type Bundle, type BundleEvent, partsOf } from "../bundle";

const ROW_HEIGHT = 28;
const DEEPEST_INDENT = 10;
const FOLDS_SHOWN = 30;

interface Props {
  bundle: Bundle;
  selected: BundleEvent | undefined;
  onSelect: (event: BundleEvent) => void;
  filter: string;
  onFilter: (filter: string) => void;
}

/** Every event of a bundle, nested, with a bar for its time. */
export function Waterfall({ bundle, selected, onSelect, filter, onFilter }: Props) {
  const axis = useMemo(() => axisOf(bundle), [bundle]);
  const ruler = useMemo(() => <Ruler axis={axis} runLength={bundle.duration} />, [axis, bundle]);
  const showServices = useMemo(() => hasSeveralServices(bundle), [bundle]);
  const events = useMatching(bundle.tree, filter, searchableText);

  return (
    <div class="listing">
      <div class="event heading">
        <FilterBox label="Filter events" value={filter} onChange={onFilter} matches={events.length} />
        {ruler}
      </div>
      <VirtualList label="Events" items={events} rowHeight={ROW_HEIGHT} selected={selected} onSelect={onSelect}>
        {(event) => (
          <div
            class="event"
            data-family={familyOf(event.kind, event.status)}
            data-ahead={selected && event.index > selected.index}
          >
            <span class="seq">e{event.seq}</span>
            <span class="what" style={{ "--depth": Math.min(event.depth, DEEPEST_INDENT) }}>
              <KindBadge kind={event.kind} status={event.status} />
              {showServices && event.service && <span class="service">{event.service}</span>}
              <span class="line">
                <Text parts={rowText(event, bundle.card.project)} />
              </span>
            </span>
            <span class="took">
              {event.status === "open" ? "open" : event.duration !== null && duration(event.duration)}
            </span>
            <span class="track">{axis && <Bar event={event} axis={axis} runLength={bundle.duration} />}</span>
          </div>
        )}
      </VirtualList>
    </div>
  );
}

function Bar({ event, axis, runLength }: { event: BundleEvent; axis: TimeAxis; runLength: number }) {
  if (event.at === null) return null;
  const end = event.status === "open" && event.hasChildren ? runLength : event.at + (event.duration ?? 0);
  const left = axis.placeOf(event.at);
  const width = axis.placeOf(end) - left;
  const style = { "--left": cssPercent(left), "--width": cssPercent(width) };
  return <span class={width > 0 ? "bar" : "bar instant"} style={style} />;
}

function Ruler({ axis, runLength }: { axis: TimeAxis | undefined; runLength: number }) {
  if (!axis) return <span class="track ruler">no times recorded</span>;
  const label = (time: number) => (runLength < 10 * SECOND ? duration(time) : clock(time, Infinity));
  const lengthOf = ({ start, end }: Period) => end - start;
  const longestFolds = axis.folds.toSorted((a, b) => lengthOf(b) - lengthOf(a)).slice(0, FOLDS_SHOWN);
  return (
    <span class="track ruler">
      {longestFolds.map((fold) => (
        <i
          class="fold"
          title={`${duration(lengthOf(fold))} folded`}
          style={{ left: cssPercent(fold.left), width: cssPercent(fold.width) }}
        />
      ))}
      {[0, 0.5, 1].map((place) => (
        <span>{label(axis.timeAt(place))}</span>
      ))}
    </span>
  );
}

/** A row has little room, so the project's folder is left out of an edit's path. */
function rowText(event: BundleEvent, project: string | null): Part[] {
  if (event.kind !== "file.edit" || !project) return partsOf(event);
  return partsOf({ pieces: event.pieces.map((piece) => piece.replace(`${project}/`, "")) });
}

/** Undefined for a bundle that has no times. */
function axisOf(bundle: Bundle): TimeAxis | undefined {
  const busy: Period[] = [];
  for (const { at: start, duration, hasChildren } of bundle.events) {
    if (start === null) continue;
    const end = start + (duration ?? 0);
    // Work that contains other work may be only waiting, so just its start and its end count as busy.
    if (hasChildren) busy.push({ start, end: start }, { start: end, end });
    else busy.push({ start, end });
  }
  const shortestFold = bundle.coding ? MINUTE : Math.max(2 * SECOND, bundle.duration / 20);
  return busy.length > 0 ? foldedAxis(busy, shortestFold) : undefined;
}

function hasSeveralServices({ events }: Bundle): boolean {
  const first = events.find(({ service }) => service)?.service;
  return events.some(({ service }) => service && service !== first);
}

function searchableText({ seq, kind, status, service, pieces }: BundleEvent): string {
  return `e${seq} ${kind} ${status ?? ""} ${service ?? ""} ${pieces.join("")}`;
}

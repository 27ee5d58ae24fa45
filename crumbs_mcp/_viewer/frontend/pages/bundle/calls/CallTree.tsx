import "./calls.css";

import { useLayoutEffect, useMemo, useState } from "preact/hooks";

import { Empty } from "../../../components/Empty";
import { FilterBox } from "../../../components/FilterBox";
import { Notices, type Part, plainText, Text } from "../../../components/Text";
import { VirtualList } from "../../../components/VirtualList";
import { useKeys } from "../../../lib/useKeys";
import { useMatching } from "../../../lib/useMatching";
import { partsOf } from "../bundle";
import { ancestors, type CallRow, openAtFirst, type TreeRow, visibleRows } from "./tree";

const ROW_HEIGHT = 26;
const DEEPEST_INDENT = 24;

interface Props {
  rows: TreeRow[];
  notices: Part[][];
  selected: TreeRow | undefined;
  onSelect: (row: TreeRow) => void;
}

/** The folded calls of each traced request, task and test. */
export function CallTree({ rows, notices, selected, onSelect }: Props) {
  const [open, setOpen] = useState(() => openAtFirst(rows));
  const [filter, setFilter] = useState("");
  const matching = useMatching(rows, filter, searchableText);
  const isFiltered = matching !== rows;
  const shown = useMemo(() => (isFiltered ? matching : visibleRows(rows, open)), [rows, open, matching, isFiltered]);

  useLayoutEffect(() => {
    const above = ancestors(selected).map((row) => row.index);
    setOpen((open) => (above.every((index) => open.has(index)) ? open : new Set([...open, ...above])));
  }, [selected]);

  const toggle = ({ index }: TreeRow) =>
    setOpen(new Set(open.has(index) ? [...open].filter((other) => other !== index) : [...open, index]));
  const isOpen = (row: TreeRow) => row.hasChildren && open.has(row.index);
  useKeys({
    ArrowRight: () => selected?.hasChildren && !isOpen(selected) && toggle(selected),
    ArrowLeft: () => selected && (isOpen(selected) ? toggle(selected) : selected.parent && onSelect(selected.parent)),
  });

  if (rows.length === 0) return <Empty title="No calls">{notices.map(plainText).join(" ")}</Empty>;
  return (
    <div class="listing call-tree">
      <FilterBox label="Filter calls" value={filter} onChange={setFilter} matches={shown.length} />
      <Notices notices={notices} />
      <VirtualList label="Calls" items={shown} rowHeight={ROW_HEIGHT} selected={selected} onSelect={onSelect}>
        {(row) => (
          <div class="call-row" style={{ "--depth": isFiltered ? 0 : Math.min(row.depth, DEEPEST_INDENT) }}>
            {row.hasChildren && !isFiltered ? (
              <span class="toggle" role="img" aria-label={isOpen(row) ? "open" : "closed"} onClick={() => toggle(row)}>
                ›
              </span>
            ) : (
              <span class="toggle" />
            )}
            {row.place ? (
              <Call row={row} />
            ) : (
              <strong class="line">
                <Text parts={row.run.heading} />
              </strong>
            )}
          </div>
        )}
      </VirtualList>
    </div>
  );
}

function Call({ row }: { row: CallRow }) {
  return (
    <>
      {row.suspect > 0 && (
        <span class="rank" title={`Suspect ${row.suspect}`}>
          {row.suspect}
        </span>
      )}
      <span class="line" data-mark={row.mark} title={`${row.place.function}${row.pieces.join("")}`}>
        <bdi class="function">{row.place.function}</bdi>
        <span class="outcome">
          <Text parts={partsOf(row)} />
        </span>
      </span>
    </>
  );
}

function searchableText(row: TreeRow): string {
  return row.place ? `${row.place.file}:${row.place.function}${row.pieces.join("")}` : "";
}

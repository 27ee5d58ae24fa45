import "./calls.css";

import { useLayoutEffect, useMemo, useState } from "preact/hooks";

import type { WordedSuspect } from "../../../api/answers";
import { Empty } from "../../../components/Empty";
import { Notices, type Part, plainText, Text } from "../../../components/Text";
import { VirtualList } from "../../../components/VirtualList";
import { count } from "../../../lib/format";
import { useKeys } from "../../../lib/useKeys";
import { partsOf } from "../bundle";
import { ancestors, type CallRow, openAtFirst, type TreeRow, visibleRows } from "./tree";

const ROW_HEIGHT = 26;
const DEEPEST_INDENT = 24;

interface Props {
  rows: TreeRow[];
  notices: Part[][];
  suspects: WordedSuspect[];
  selected: TreeRow | undefined;
  onSelect: (row: TreeRow) => void;
}

/** The folded calls of each traced request, task and test. */
export function CallTree({ rows, notices, suspects, selected, onSelect }: Props) {
  const [open, setOpen] = useState(() => openAtFirst(rows, suspects));
  const [filter, setFilter] = useState("");
  const query = filter.trim().toLowerCase();
  const shown = useMemo(() => (query ? matching(rows, query) : visibleRows(rows, open)), [rows, open, query]);

  useLayoutEffect(() => {
    setOpen((open) =>
      ancestors(selected).every((row) => open.has(row)) ? open : new Set([...open, ...ancestors(selected)]),
    );
  }, [selected]);

  const toggle = (row: TreeRow) =>
    setOpen(new Set(open.has(row) ? [...open].filter((other) => other !== row) : [...open, row]));
  const isOpen = (row: TreeRow) => row.hasChildren && open.has(row);
  useKeys({
    ArrowRight: () => selected?.hasChildren && !open.has(selected) && toggle(selected),
    ArrowLeft: () => selected && (isOpen(selected) ? toggle(selected) : selected.parent && onSelect(selected.parent)),
  });

  if (rows.length === 0) return <Empty title="No calls">{notices.map(plainText).join(" ")}</Empty>;
  return (
    <div class="listing call-tree">
      <div class="finder">
        <input
          type="search"
          aria-label="Filter calls"
          placeholder="Filter calls"
          value={filter}
          onInput={(event) => setFilter(event.currentTarget.value)}
          onKeyDown={(event) => event.key === "Escape" && setFilter("")}
        />
        <span class="faint" role="status">
          {query && count(shown.length, "match", "matches")}
        </span>
      </div>
      <Notices notices={notices} />
      <VirtualList label="Calls" items={shown} rowHeight={ROW_HEIGHT} selected={selected} onSelect={onSelect}>
        {(row) => (
          <div class="call-row" style={{ "--depth": query ? 0 : Math.min(row.depth, DEEPEST_INDENT) }}>
            {row.hasChildren && !query ? (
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

/** The calls whose file, function and text have every word of the query. */
function matching(rows: TreeRow[], query: string): TreeRow[] {
  const words = query.split(/\s+/);
  return rows.filter((row) => {
    const text = row.place && `${row.place.file}:${row.place.function}${row.pieces.join("")}`.toLowerCase();
    return words.every((word) => text?.includes(word));
  });
}

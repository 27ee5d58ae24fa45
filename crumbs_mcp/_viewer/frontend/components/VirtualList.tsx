import "./virtual-list.css";

import { elementScroll, observeElementOffset, observeElementRect, Virtualizer } from "@tanstack/virtual-core";
import type { ComponentChildren, RefObject } from "preact";
import { useLayoutEffect, useReducer, useRef, useState } from "preact/hooks";

import { clamp } from "../lib/numbers";
import { useKeys } from "../lib/useKeys";

const SPARE_ROWS = 12;
const ROWS_PER_PAGE = 20;

interface Props<T> {
  label: string;
  items: readonly T[];
  rowHeight: number;
  selected: T | undefined;
  onSelect: (item: T) => void;
  children: (item: T) => ComponentChildren;
}

/** A list box of any length, of which only the rows in sight exist. It keeps the selected row in sight. */
export function VirtualList<T>({ label, items, rowHeight, selected, onSelect, children }: Props<T>) {
  const list = useRef<HTMLDivElement>(null);
  const virtualizer = useVirtualizer(list, items.length, rowHeight);
  const selectedIndex = selected === undefined ? -1 : items.indexOf(selected);
  const listHeight = virtualizer.scrollRect?.height;

  useLayoutEffect(() => {
    if (list.current && selectedIndex >= 0) centreIfHidden(list.current, selectedIndex * rowHeight, rowHeight);
  }, [items, selectedIndex, rowHeight, listHeight]);

  const move = (by: number) => () => {
    const item = items[clamp(selectedIndex + by, 0, items.length - 1)];
    if (item) onSelect(item);
  };
  useKeys({
    j: move(1),
    k: move(-1),
    ArrowDown: move(1),
    ArrowUp: move(-1),
    PageDown: move(ROWS_PER_PAGE),
    PageUp: move(-ROWS_PER_PAGE),
  });

  const rows = virtualizer.getVirtualItems().map(({ index, start }) => {
    const item = items[index];
    if (!item) return null;
    return (
      <div
        key={index}
        id={`row-${index}`}
        class="row"
        role="option"
        aria-selected={index === selectedIndex}
        aria-posinset={index + 1}
        aria-setsize={items.length}
        style={{ top: `${start}px`, height: `${rowHeight}px` }}
        onClick={(event) => isOnLink(event) || onSelect(item)}
      >
        {children(item)}
      </div>
    );
  });

  return (
    <div
      ref={list}
      class="virtual"
      role="listbox"
      tabIndex={0}
      aria-label={label}
      aria-activedescendant={`row-${selectedIndex}`}
    >
      <div style={{ height: `${virtualizer.getTotalSize()}px` }}>{rows}</div>
    </div>
  );
}

/** Connects TanStack Virtual to Preact. Its adapter for React would need all of preact/compat. */
function useVirtualizer(list: RefObject<HTMLElement | null>, count: number, rowHeight: number) {
  const [, rerender] = useReducer((renders: number) => renders + 1, 0);
  const options = {
    count,
    overscan: SPARE_ROWS,
    estimateSize: () => rowHeight,
    getScrollElement: () => list.current,
    onChange: () => rerender(null),
    scrollToFn: elementScroll,
    observeElementRect,
    observeElementOffset,
  };
  const [virtualizer] = useState(() => new Virtualizer<HTMLElement, HTMLElement>(options));
  virtualizer.setOptions(options);
  useLayoutEffect(() => virtualizer._didMount(), [virtualizer]);
  useLayoutEffect(() => virtualizer._willUpdate());
  return virtualizer;
}

function centreIfHidden(list: HTMLElement, rowTop: number, rowHeight: number): void {
  const room = list.clientHeight - rowHeight;
  if (rowTop < list.scrollTop || rowTop > list.scrollTop + room) list.scrollTop = rowTop - room / 2;
}

function isOnLink({ target }: MouseEvent): boolean {
  return target instanceof Element && target.closest("a") !== null;
}

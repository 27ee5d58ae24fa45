import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

import { grouped } from "../lib/format";
import { useKept } from "../lib/visit";

/** A button that gives way to its children, which are not rendered until then. */
export function Reveal({ label, children }: { label: string; children: ComponentChildren }) {
  const [revealed, setRevealed] = useState(false);
  return revealed ? <>{children}</> : <MoreButton label={label} onClick={() => setRevealed(true)} />;
}

interface Props<T> {
  items: readonly T[];
  batch: number;
  /** With a name, the items that were shown are still there after Back. */
  keptAs?: string;
  children: (item: T, index: number) => ComponentChildren;
}

/** The first `batch` items, and a button for as many again. */
export function ShowMore<T>({ items, batch, keptAs, children }: Props<T>) {
  const [own, kept] = [useState<number>(), useKept<number>(`shown ${keptAs}`)];
  const [shown = batch, setShown] = keptAs ? kept : own;
  const left = items.length - shown;
  return (
    <>
      {items.slice(0, shown).map(children)}
      {left > 0 && <MoreButton label={`Show more (${grouped(left)} left)`} onClick={() => setShown(shown + batch)} />}
    </>
  );
}

export function MoreButton({ label, onClick }: { label: string; onClick: () => void }) {
  return (
    <button type="button" class="more" onClick={onClick}>
      {label}
    </button>
  );
}

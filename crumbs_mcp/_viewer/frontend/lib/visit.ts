// What the reader had open at each entry of the browser's history, so that Back returns to the same place.

import { computed } from "@preact/signals";
import { useCallback, useReducer } from "preact/hooks";

import { route } from "./route";

interface Visit {
  scrollY: number;
  /** The address of the row that had the focus. */
  focused?: string | null;
  values: Map<string, unknown>;
}

const VISITS_KEPT = 50;

/** By the id that `route.ts` gives each entry. The most recently used comes last. */
const visits = new Map<number, Visit>();

/** The player changes the route at each step, and that must not draw again all that keeps a value. */
const visitId = computed(() => route.value.visit);

export function currentVisit(): Visit {
  const id = visitId.value;
  const visit = visits.get(id) ?? { scrollY: 0, values: new Map() };
  visits.delete(id);
  visits.set(id, visit);
  for (const old of [...visits.keys()].slice(0, -VISITS_KEPT)) visits.delete(old);
  return visit;
}

history.scrollRestoration = "manual";
addEventListener("scroll", () => {
  // A page that is still loading is short, and the browser scrolls up by itself.
  if (!document.querySelector("main > .waiting")) currentVisit().scrollY = scrollY;
});
addEventListener("focusin", ({ target }) => {
  if (target instanceof Element && target.matches("[data-item]")) currentVisit().focused = target.getAttribute("href");
});

/** As `useState`, for a value that belongs to the current entry of the history, and outlives the component. */
export function useKept<T>(name: string): [T | undefined, (value: T) => void] {
  const { values } = currentVisit();
  const [, rerender] = useReducer((renders: number) => renders + 1, 0);
  const keep = useCallback(
    (value: T) => {
      values.set(name, value);
      rerender(null);
    },
    [values, name],
  );
  return [values.get(name) as T | undefined, keep];
}

/** Goes to the top at a new entry of the history, and to where the reader was at an earlier one. */
export function restorePlace(): void {
  const visit = currentVisit();
  scrollTo(0, visit.scrollY);
  const rows = [...document.querySelectorAll<HTMLElement>("[data-item]")];
  rows.find((row) => row.getAttribute("href") === visit.focused)?.focus({ preventScroll: true });
}

import { signal } from "@preact/signals";
import { useCallback, useLayoutEffect, useState } from "preact/hooks";

import { fromQuery, type Params, toQuery } from "../lib/route";
import type { Answers } from "./answers";
import { ask, type Question } from "./client";

export interface Loaded<T> {
  data?: T;
  error?: unknown;
  /** True until the current arguments have an outcome. Meanwhile `data` and `error` are those of the earlier ones. */
  pending: boolean;
}

export const refreshes = signal(0);

/** Asks again for everything that is on the screen. The page keeps its state, and its content until answers arrive. */
export function refresh(): void {
  refreshes.value++;
}

/** Calls `load` whenever it changes, and on each `refresh`. With null it loads nothing. */
export function useLoaded<T>(load: (() => Promise<T>) | null): Loaded<T> {
  const [outcome, setOutcome] = useState<{ load?: typeof load; data?: T; error?: unknown }>({});
  const refreshed = refreshes.value;

  useLayoutEffect(() => {
    let wanted = true;
    load?.().then(
      (data) => wanted && setOutcome({ load, data }),
      (error: unknown) => wanted && setOutcome({ load, error }),
    );
    return () => {
      wanted = false;
    };
  }, [load, refreshed]);

  return { data: outcome.data, error: outcome.error, pending: outcome.load !== load };
}

export function useAnswer<Q extends Question>(question: Q, params: Params = {}, enabled = true): Loaded<Answers[Q]> {
  const query = toQuery(params);
  const load = useCallback(() => ask(question, fromQuery(query)), [question, query]);
  return useLoaded(enabled ? load : null);
}

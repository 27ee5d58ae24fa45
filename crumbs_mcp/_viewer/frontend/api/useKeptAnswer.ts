// Answers that are kept with the entry of the history, so that Back shows the same rows at once.

import { useCallback, useLayoutEffect, useRef } from "preact/hooks";

import { fromQuery, type Params, toQuery } from "../lib/route";
import { useKept } from "../lib/visit";
import type { Answers, Facets } from "./answers";
import { ask, type Question } from "./client";
import { isOutage } from "./errors";
import { storeRevision } from "./live";
import { type Loaded, refreshes } from "./useAnswer";

/** An answer is asked for again only after so many times as long as it took, so that a busy store costs little. */
const REST_FACTOR = 4;
const LONGEST_REST_MS = 10_000;

interface Outcome<T> {
  data?: T;
  error?: unknown;
  /** The store's revision, and the number of refreshes, when it was asked for. */
  revision: string;
  refreshed: number;
  restsUntil: number;
}

export interface Kept<T> extends Loaded<T> {
  /** Asks again at once. */
  renew: () => void;
}

const always = () => true;

export function useKeptAnswer<Q extends Question>(question: Q, params: Params): Kept<Answers[Q]> {
  return useAnswerAt("", question, params, always);
}

/** As `useKeptAnswer`, and asked again whenever the store changes while `mayChange` allows it. */
export function useLiveAnswer<Q extends Question>(question: Q, params: Params, mayChange = always): Kept<Answers[Q]> {
  return useAnswerAt(storeRevision.value, question, params, mayChange);
}

/** The values that filters can take. Those of the last address serve until the next have come. */
export function useFacets(): Loaded<Facets> {
  const facets = useLiveAnswer("facets", {});
  return { ...facets, pending: facets.pending && !facets.data };
}

/** It waits for the first revision, so that no change can fall between an answer and that. */
function useAnswerAt<Q extends Question>(
  revision: string | undefined,
  question: Q,
  params: Params,
  mayChange: () => boolean,
): Kept<Answers[Q]> {
  const query = toQuery(params);
  const [kept, keep] = useKept<Outcome<Answers[Q]>>(`${question}?${query}`);
  const refreshed = refreshes.value;
  const underWay = useRef(new Set<typeof keep>()).current;
  const shown = useRef(kept);
  shown.current = kept ?? shown.current;

  const load = useCallback(
    async (isWanted: () => boolean) => {
      if (revision === undefined || underWay.has(keep) || !isWanted()) return;
      underWay.add(keep);
      const started = performance.now();
      const outcome = await ask(question, fromQuery(query)).then(
        (data) => ({ data }),
        (error: unknown) => ({ error, data: isOutage(error) ? kept?.data : undefined }),
      );
      underWay.delete(keep);
      const rest = Math.min(LONGEST_REST_MS, REST_FACTOR * (performance.now() - started));
      if (isWanted()) keep({ ...outcome, revision, refreshed, restsUntil: performance.now() + rest });
    },
    [question, query, revision, refreshed, kept, keep, underWay],
  );

  useLayoutEffect(() => {
    if (kept?.refreshed !== refreshed) {
      void load(kept?.data === undefined ? always : mayChange);
    } else if (kept.revision !== revision) {
      const timer = setTimeout(() => void load(mayChange), kept.restsUntil - performance.now());
      return () => clearTimeout(timer);
    }
    return undefined;
  }, [load, kept, revision, refreshed, mayChange]);

  return { data: shown.current?.data, error: shown.current?.error, pending: !kept, renew: () => void load(always) };
}

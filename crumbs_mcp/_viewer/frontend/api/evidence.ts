// An exported file holds every answer that its page can ask for. standalone.py writes them.

import type { Params } from "../lib/route";
import type { BundleCard } from "./answers";

export interface Evidence {
  /** The bundles that were exported. `answers` also has those that their findings cite. */
  chosen: BundleCard[];
  /** By bundle id, then by the question and its other argument, as in `lineage 12`. */
  answers: Record<string, Record<string, unknown>>;
}

const element = document.getElementById("evidence");

/** Null on a page that has a server. */
export const evidence = element && (JSON.parse(element.textContent) as Evidence);

export function lookUp({ answers }: Evidence, question: string, params: Params): unknown {
  const { id = "", e, other } = params;
  const ids = Object.keys(answers);
  const fullId = ids.includes(id) ? id : ids.find((held) => held.startsWith(id));
  if (fullId === undefined) throw new Error(`Bundle ${id} is not in this file.`);
  const argument = e ?? other ?? params.function;
  const answer = answers[fullId]?.[argument ? `${question} ${argument}` : question];
  if (answer === undefined) {
    throw new Error("This file was made without that answer. A .zip export, opened with “crumbs open”, has them all.");
  }
  return answer;
}

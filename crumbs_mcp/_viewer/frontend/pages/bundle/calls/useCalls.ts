import { useMemo, useState } from "preact/hooks";

import { useAnswer } from "../../../api/useAnswer";
import type { Bundle } from "../bundle";
import type { Selection } from "../selection";
import { rowOfSuspect, toRows, type TreeRow } from "./tree";

/** The call tree is loaded when its tab is first shown, and then kept. */
export function useCalls(bundle: Bundle, { view, call, suspect }: Selection) {
  const [wanted, setWanted] = useState(view === "calls");
  if (view === "calls" && !wanted) setWanted(true);
  const answer = useAnswer("calls", { id: bundle.id }, wanted);
  const rows = useMemo(() => (answer.data ? toRows(answer.data, bundle.suspects) : []), [answer.data, bundle]);
  const selected = useMemo(
    () => (suspect ? rowOfSuspect(rows, Number(suspect)) : (rows[Number(call)] ?? likeliest(rows))),
    [rows, call, suspect],
  );
  return { answer, rows, selected };
}

function likeliest(rows: TreeRow[]): TreeRow | undefined {
  return rowOfSuspect(rows, 1) ?? rows.find((row) => row.place && row.mark === "failure") ?? rows[1];
}

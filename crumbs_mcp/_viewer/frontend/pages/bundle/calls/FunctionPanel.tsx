import { useLayoutEffect, useMemo, useState } from "preact/hooks";

import type { CallDetail, FunctionAnswer, WordedSuspect } from "../../../api/answers";
import { useAnswer } from "../../../api/useAnswer";
import { ErrorBoundary, Problem } from "../../../components/Problem";
import { ShowMore } from "../../../components/ShowMore";
import { Text } from "../../../components/Text";
import { count, grouped } from "../../../lib/format";
import type { Bundle } from "../bundle";
import { revealInspector } from "../inspector/Inspector";
import { Branches, CallEntry } from "./CallEntry";
import { SourceCode } from "./SourceCode";
import type { CallRow, TreeRow } from "./tree";

interface Props {
  bundle: Bundle;
  row: TreeRow | undefined;
  /** The rank of the suspect that the address names, if it names one. */
  suspect: string | undefined;
  loading: boolean;
}

/** The side panel of the call tree: the selected function's source and its calls. */
export function FunctionPanel({ bundle, row, suspect, loading }: Props) {
  useLayoutEffect(() => {
    if (suspect && row) revealInspector();
  }, [suspect, row]);

  const hint = suspect
    ? "No call of that suspect is in this bundle."
    : "Choose a function to see its source and calls.";
  return (
    <aside class="inspector" aria-label="The selected function">
      {row?.place ? <Body bundle={bundle} row={row} /> : !loading && <p class="panel faint">{hint}</p>}
    </aside>
  );
}

function Body({ bundle, row }: { bundle: Bundle; row: CallRow }) {
  // One question is under way at a time, so a key that is held down piles nothing up.
  const [asked, setAsked] = useState(row);
  const { data, error, pending } = useAnswer("function", { id: bundle.id, function: asked.place.id });
  if (asked !== row && !pending) setAsked(row);
  const [shownRow, setShownRow] = useState(row);
  if (shownRow !== asked && !pending) setShownRow(asked);

  return (
    <div key={shownRow.index} class="panel" tabIndex={0} aria-busy={pending || undefined} data-scrolls>
      <ErrorBoundary resetOn={data}>
        {data ? (
          <FunctionDetail answer={data} row={shownRow} suspect={bundle.suspects[shownRow.suspect - 1]} />
        ) : (
          !pending && <Problem error={error} />
        )}
      </ErrorBoundary>
    </div>
  );
}

function FunctionDetail(props: { answer: FunctionAnswer; row: CallRow; suspect: WordedSuspect | undefined }) {
  const { answer, row, suspect } = props;
  const { place } = answer;
  const calls = useMemo(() => inOrder(answer.calls, row), [answer, row]);
  const [chosen, setChosen] = useState<CallDetail>();
  const unlisted = answer.count - calls.reduce((sum, call) => sum + call.count, 0);

  return (
    <>
      <h2>
        <bdi>{place.function}</bdi>
      </h2>
      <p class="meta">
        <code>
          <bdi>{`${place.file}:${place.line}`}</bdi>
        </code>
        <span>{count(answer.count, "call")}</span>
      </p>
      {suspect && (
        <p class="notice">
          <strong>Suspect {row.suspect}:</strong> <Text parts={suspect.reason} />
        </p>
      )}
      <h3>{chosen ? `Lines that call ${calls.indexOf(chosen) + 1} ran` : "Lines that ran"}</h3>
      <SourceCode
        answer={answer}
        ran={chosen?.lines ?? answer.lines}
        pointedAt={chosen?.raised?.line ?? suspect?.line}
      />
      <h3>Calls</h3>
      <ShowMore items={calls} batch={10}>
        {(call, index) => (
          <CallEntry
            call={call}
            number={index + 1}
            chosen={call === chosen}
            isSuspect={index === 0 && row.suspectCall !== undefined}
            onChoose={() => setChosen(call === chosen ? undefined : call)}
          />
        )}
      </ShowMore>
      {unlisted > 0 && (
        <p class="faint">
          {grouped(unlisted)} of its calls {unlisted === 1 ? "is" : "are"} not listed.
        </p>
      )}
      <Branches title="Branches that other calls took" branches={answer.other_branches} />
    </>
  );
}

/** First the call that a suspect's reason is about, and then those from the row's caller. */
function inOrder(calls: CallDetail[], { parent, suspectCall }: CallRow): CallDetail[] {
  const isFromCaller = (call: CallDetail) => Number(call.caller?.function === parent?.place?.function);
  const sorted = calls.toSorted((a, b) => isFromCaller(b) - isFromCaller(a));
  if (!suspectCall) return sorted;
  const first = calls.find((call) => isAlike(call, suspectCall)) ?? suspectCall;
  return [first, ...sorted.filter((call) => call !== first)];
}

function isAlike(a: CallDetail, b: CallDetail): boolean {
  const fields = ["arguments", "outcome", "result", "yields", "caller", "lines"] as const;
  return fields.every((field) => JSON.stringify(a[field]) === JSON.stringify(b[field]));
}

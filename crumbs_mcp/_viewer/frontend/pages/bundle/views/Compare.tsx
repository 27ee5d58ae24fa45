import { useMemo } from "preact/hooks";

import type { BundleCard } from "../../../api/answers";
import { evidence } from "../../../api/evidence";
import { useAnswer } from "../../../api/useAnswer";
import { Await } from "../../../components/Await";
import { Empty } from "../../../components/Empty";
import { TextField } from "../../../components/TextField";
import { shortId, timestamp } from "../../../lib/format";
import { SideBySide } from "./SideBySide";

interface Props {
  id: string;
  other: string | undefined;
  onChoose: (other: string) => void;
}

/** This run beside another, which the reader chooses. */
export function Compare(props: Props) {
  const others = useAnswer("others", { id: props.id });
  return <Await answer={others}>{(others) => <Chooser {...props} others={others} />}</Await>;
}

function Chooser({ id, other, onChoose, others }: Props & { others: BundleCard[] }) {
  const inMenu = others.some((run) => run.id === other);
  const comparison = useMemo(() => <Comparison key={other} id={id} other={other} />, [id, other]);

  if (evidence && others.length === 0) return comparison;
  return (
    <div class="scroller">
      <div class="toolbar">
        <span class="faint">Compare with</span>
        <select
          aria-label="The other run"
          value={inMenu ? other : ""}
          onChange={(event) => onChoose(event.currentTarget.value)}
        >
          <option value="">The run after the fix, or the last that passed</option>
          {others.map((run) => (
            <option value={run.id}>{`${shortId(run.id)}, ${run.status}, ${timestamp(run.started)}`}</option>
          ))}
        </select>
        {!evidence && (
          <TextField
            label="The other run's id"
            placeholder="or any bundle's id"
            value={inMenu ? "" : other}
            onCommit={onChoose}
          />
        )}
      </div>
      {comparison}
    </div>
  );
}

function Comparison({ id, other }: { id: string; other: string | undefined }) {
  const comparison = useAnswer("compare", { id, other });
  return (
    <Await answer={comparison}>
      {(comparison) => (comparison ? <SideBySide comparison={comparison} /> : <NoPeer />)}
    </Await>
  );
}

function NoPeer() {
  return evidence ? (
    <Empty title="This file holds no passing run of the same operation">
      A .zip export has the runs that the findings rest on, and the viewer opens it too.
    </Empty>
  ) : (
    <Empty title="No passing run of the same operation was found">Choose another run above, or paste its id.</Empty>
  );
}

import "./rows.css";

import type { PlanEntry } from "../../../api/answers";
import { KindBadge } from "../../../components/Badges";
import { Text } from "../../../components/Text";
import { VirtualList } from "../../../components/VirtualList";
import { familyOf } from "../../../lib/family";
import { clock, duration, grouped } from "../../../lib/format";
import type { Bundle } from "../bundle";
import type { Step } from "../steps";

const ROW_HEIGHT = 46;
const DEEPEST_INDENT = 6;
const FAMILY_OF_ACT: Record<string, string> = {
  asked: "ui",
  said: "said",
  looked: "http",
  edited: "change",
  checked: "db",
  delegated: "model",
};

interface Props {
  bundle: Bundle;
  steps: Step[];
  plan: PlanEntry[];
  selected: Step | undefined;
  onSelect: (step: Step) => void;
}

/** The replay: a run as steps, with repeats and idle time folded. */
export function StepList({ bundle, steps, plan, selected, onSelect }: Props) {
  return (
    <div class="listing">
      {plan.length > 0 && <Plan plan={plan} />}
      <VirtualList label="Steps" items={steps} rowHeight={ROW_HEIGHT} selected={selected} onSelect={onSelect}>
        {(step) => <StepRow step={step} ahead={step.index > (selected?.index ?? 0)} runLength={bundle.duration} />}
      </VirtualList>
    </div>
  );
}

function StepRow({ step, ahead, runLength }: { step: Step; ahead: boolean; runLength: number }) {
  return (
    <div class="step" data-family={familyOfStep(step)} data-ahead={ahead}>
      {step.gap_ms > 0 && <span class="pause">{duration(step.gap_ms)} later</span>}
      <span class="seq">{step.at === null ? step.number : clock(step.at, runLength)}</span>
      {step.act ? <span class="kind">{step.act}</span> : <KindBadge kind={step.kind} status={step.status} />}
      <span class="lines" style={{ "--depth": Math.min(step.depth, DEEPEST_INDENT) }}>
        <span class="line">
          <Text parts={step.text} />
        </span>
        {step.details.length > 0 && (
          <span class="line faint">{step.details.map((line) => [<Text parts={line} />, " "])}</span>
        )}
      </span>
      {step.repeats > 1 && <span class="chip">×{grouped(step.repeats)}</span>}
      <span class="took">{durationOf(step)}</span>
    </div>
  );
}

function familyOfStep({ failed, act, kind }: Step): string {
  if (failed) return "error";
  return act ? (FAMILY_OF_ACT[act] ?? "tool") : familyOf(kind);
}

function durationOf({ status, duration_ms: ms }: Step): string {
  if (status === "open") return "open";
  return ms ? duration(ms) : "";
}

function Plan({ plan }: { plan: PlanEntry[] }) {
  return (
    <details class="plan">
      <summary>The plan, and what was done</summary>
      <ol>
        {plan.map(({ text, status, done }) => (
          <li>
            <Text parts={text} /> {status !== "prose" && <span class="chip">{status.replace("_", " ")}</span>}{" "}
            <span class="faint">
              <Text parts={done} />
            </span>
          </li>
        ))}
      </ol>
    </details>
  );
}

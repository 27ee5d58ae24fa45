import "./side-by-side.css";

import type { AlignedRuns, AlignedStep, BundleCard, StepSide } from "../../../api/answers";
import { StatusBadge } from "../../../components/Badges";
import { Reveal, ShowMore } from "../../../components/ShowMore";
import { EventLink, plainText, Text } from "../../../components/Text";
import { familyOf } from "../../../lib/family";
import { count, duration, shortId, timestamp, withArrows } from "../../../lib/format";
import { bundleHref } from "../../../lib/route";

/** How many equal steps stay in sight at each end of a folded stretch. */
const CONTEXT = 2;
const LONGEST_UNFOLDED = 8;
const BATCH = 200;

export function SideBySide({ comparison }: { comparison: AlignedRuns }) {
  const { runs, steps, parting, outcome, is_after_fix: isAfterFix } = comparison;
  const partingStep = parting === null ? undefined : steps[parting];
  const pair = (step: AlignedStep) => <Pair step={step} runs={runs} isParting={step === partingStep} />;
  const folded = (equalSteps: AlignedStep[]) => (
    <Reveal label={`${count(equalSteps.length, "step")} the same`}>
      <ShowMore items={equalSteps} batch={BATCH}>
        {pair}
      </ShowMore>
    </Reveal>
  );

  return (
    <>
      {(outcome.length > 0 || isAfterFix) && (
        <p class="notice outcome-line">
          {isAfterFix && "B is the same input, run later. "}
          {outcome.length > 0 && <strong>Outcome: </strong>}
          <Text parts={outcome} />
        </p>
      )}
      {!partingStep && (
        <p class="notice">They do not part: the steps and their values are the same, ids and times aside.</p>
      )}
      <div class="pairs">
        <div class="pair heading">
          <RunTitle side="A" run={runs[0]} />
          <RunTitle side="B" run={runs[1]} />
        </div>
        <ShowMore items={foldEqual(steps)} batch={BATCH}>
          {(item) => (Array.isArray(item) ? folded(item) : pair(item))}
        </ShowMore>
      </div>
    </>
  );
}

function RunTitle({ side, run: { id, status, name, started } }: { side: string; run: BundleCard }) {
  return (
    <a class="side" href={bundleHref(id)} title={`${name}, ${timestamp(started)}`}>
      <span class="rank">{side}</span>
      <StatusBadge status={status} />
      <strong class="line">{withArrows(name)}</strong>
      <code class="faint">{shortId(id)}</code>
    </a>
  );
}

function Pair({ step, runs, isParting }: { step: AlignedStep; runs: AlignedRuns["runs"]; isParting: boolean }) {
  return (
    <div class={differs(step) ? "pair differs" : "pair"}>
      {isParting && <p class="parting">They part here</p>}
      <Side side={step.sides[0]} bundle={runs[0].id} />
      <Side side={step.sides[1]} bundle={runs[1].id} />
      {step.differences.length > 0 && (
        <div class="differences">
          <ShowMore items={step.differences} batch={8}>
            {(difference) => <p>{difference}</p>}
          </ShowMore>
        </div>
      )}
    </div>
  );
}

function Side({ side, bundle }: { side: StepSide | null; bundle: string }) {
  if (!side) return <div class="side absent">not in this run</div>;
  return (
    <div class="side" data-family={familyOf(side.kind, side.status)}>
      <EventLink bundle={bundle} seq={side.seq} />
      <span class="line" title={plainText(side.text)}>
        <Text parts={side.text} bundle={bundle} />
      </span>
      {side.duration_ms !== null && <span class="took">{duration(side.duration_ms)}</span>}
    </div>
  );
}

function differs({ sides, differences }: AlignedStep): boolean {
  return differences.length > 0 || sides.includes(null);
}

/** The steps, with the middle of each long stretch of equal ones gathered in an array. */
function foldEqual(steps: AlignedStep[]): (AlignedStep | AlignedStep[])[] {
  // Each step that differs is a stretch of its own, and ends the stretch before it.
  let differing = 0;
  const stretches = Map.groupBy(steps, (step) => (differs(step) ? `different ${++differing}` : `equal ${differing}`));
  return [...stretches.values()].flatMap((stretch) =>
    stretch.length > LONGEST_UNFOLDED
      ? [...stretch.slice(0, CONTEXT), stretch.slice(CONTEXT, -CONTEXT), ...stretch.slice(-CONTEXT)]
      : stretch,
  );
}

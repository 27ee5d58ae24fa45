import { KindBadge, StatusBadge } from "../../../components/Badges";
import { ShowMore } from "../../../components/ShowMore";
import { EventLink, Text } from "../../../components/Text";
import { clock, duration } from "../../../lib/format";
import type { BundleEvent } from "../bundle";
import type { Step } from "../steps";

/** The step that an event is part of, with links to the step's other events. */
export function StepHeading({ step, event }: { step: Step; event: BundleEvent }) {
  return (
    <section class="in-step">
      <p>
        <strong>Step {step.number}</strong> {step.act && `${step.act}: `}
        <Text parts={step.text} />
      </p>
      <div class="cites">
        <ShowMore items={step.events} batch={40}>
          {({ seq }) => (seq === event.seq ? <strong class="cite">e{seq}</strong> : <EventLink seq={seq} />)}
        </ShowMore>
      </div>
    </section>
  );
}

export function EventHeading({ event, step, runLength }: { event: BundleEvent; step?: Step; runLength: number }) {
  return (
    <div class="meta">
      <strong>e{event.seq}</strong>
      <KindBadge kind={event.kind} />
      <StatusBadge status={event.status} />
      {event.service && <span>{event.service}</span>}
      {event.at !== null && <span>{when(event.at, step?.at ?? event.at, runLength)}</span>}
      {event.duration !== null && <span>took {duration(event.duration)}</span>}
    </div>
  );
}

/** A step has one time, that of its first event. Its other events are placed by their distance from that. */
function when(eventAt: number, stepAt: number, runLength: number): string {
  const time = `at ${clock(stepAt, runLength)}`;
  const distance = Math.abs(eventAt - stepAt);
  if (distance < 1) return time;
  return `${duration(distance)} ${eventAt > stepAt ? "into" : "before"} the step ${time}`;
}

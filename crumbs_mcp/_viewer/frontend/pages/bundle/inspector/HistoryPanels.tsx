// The lineage of an event, and the state when it began.

import type { EventLineage, EventList, EventState } from "../../../api/answers";
import { Empty } from "../../../components/Empty";
import { EventLink, Notices, Text } from "../../../components/Text";
import { familyOf } from "../../../lib/family";
import { count, shortId } from "../../../lib/format";
import { type Bundle, type BundleEvent, partsOf } from "../bundle";
import { Fields } from "../values/Value";

export function LineagePanel({
  lineage,
  bundle,
  event,
}: {
  lineage: EventLineage;
  bundle: Bundle;
  event: BundleEvent;
}) {
  const { causes, consequences, nearby, problems } = lineage;
  return (
    <>
      <Notices notices={problems} />
      <h3>From its causes to its consequences</h3>
      <ol class="chain">
        <Items list={causes} bundle={bundle} />
        <Item item={event.seq} bundle={bundle} current />
        <Items list={consequences} bundle={bundle} />
      </ol>
      {causes.events.length === 0 && <p class="faint">No cause is recorded.</p>}
      {consequences.events.length === 0 && <p class="faint">Nothing recorded followed from it.</p>}
      <Section title="Before it, but no recorded cause" list={nearby} bundle={bundle} />
    </>
  );
}

export function StatePanel({ state, bundle }: { state: EventState; bundle: Bundle }) {
  const setup = Object.entries({
    model: state.model,
    "prompt version": state.prompt_version,
    tools: state.tools.join(", "),
  }).filter(([, value]) => value);
  const sections = Object.entries({
    "Under way": state.open,
    "The conversation": state.context,
    Retrieved: state.documents,
    "Logged state": state.state,
    Decisions: state.decisions,
    Earlier: state.earlier,
  });

  return (
    <>
      {setup.length > 0 && <Fields of={Object.fromEntries(setup)} />}
      {sections.map(([title, list]) => (
        <Section title={title} list={list} bundle={bundle} />
      ))}
      {sections.every(([, list]) => list.events.length === 0) && <Empty title="Nothing was known yet" />}
    </>
  );
}

function Section({ title, list, bundle }: { title: string; list: EventList; bundle: Bundle }) {
  if (list.events.length === 0) return null;
  return (
    <>
      <h3>{title}</h3>
      <ol class="chain loose">
        <Items list={list} bundle={bundle} />
      </ol>
    </>
  );
}

function Items({ list, bundle }: { list: EventList; bundle: Bundle }) {
  const items = list.events.map((item) => <Item item={item} bundle={bundle} />);
  if (list.omitted > 0) items.splice(list.omitted_at, 0, <li class="faint">{count(list.omitted, "more event")}</li>);
  return <>{items}</>;
}

function Item({ item, bundle, current }: { item: EventList["events"][number]; bundle: Bundle; current?: boolean }) {
  const event = typeof item === "number" ? bundle.bySeq.get(item) : item;
  if (!event) return null;
  const id = "bundle" in event ? event.bundle : bundle.id;
  const label = id === bundle.id ? undefined : `${shortId(id)}:e${event.seq}`;
  return (
    <li data-family={familyOf(event.kind, event.status)} aria-current={current}>
      <EventLink bundle={id} seq={event.seq} label={label} />{" "}
      <Text parts={"text" in event ? event.text : partsOf(event)} bundle={id} />
    </li>
  );
}

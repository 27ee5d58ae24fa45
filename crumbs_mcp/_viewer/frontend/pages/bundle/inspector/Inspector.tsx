import "./inspector.css";

import type { ComponentChildren } from "preact";
import { useCallback, useLayoutEffect, useRef, useState } from "preact/hooks";

import { ask } from "../../../api/client";
import { useLoaded } from "../../../api/useAnswer";
import { ErrorBoundary, Problem } from "../../../components/Problem";
import { Tabs } from "../../../components/Tabs";
import { useKeys } from "../../../lib/useKeys";
import { useWindowEvent } from "../../../lib/useWindowEvent";
import type { Bundle, BundleEvent } from "../bundle";
import { type Panel, PANELS } from "../selection";
import type { Steps } from "../steps";
import { EventPanel } from "./EventPanel";
import { EventHeading, StepHeading } from "./Headings";
import { LineagePanel, StatePanel } from "./HistoryPanels";

interface Props {
  bundle: Bundle;
  event: BundleEvent | undefined;
  steps: Steps | undefined;
  panel: Panel;
  onSelect: (panel: Panel) => void;
}

/** The side panel: the selected event, why it happened, and what was known then. */
export function Inspector({ bundle, event, steps, panel, onSelect }: Props) {
  useKeys({ i: () => onSelect("event"), l: () => onSelect("lineage"), s: () => onSelect("state") });
  useWindowEvent("hashchange", revealInspector);

  return (
    <aside class="inspector" aria-label="The selected event">
      <Tabs label="About the event" titles={PANELS} selected={panel} onSelect={onSelect} />
      {event && <Body bundle={bundle} event={event} panel={panel} steps={steps} />}
    </aside>
  );
}

/** In a narrow window the panel lies below the list, out of sight of the link or button that changed it. */
export function revealInspector(): void {
  document.querySelector(".inspector")?.scrollIntoView({ block: "nearest" });
}

function Body({ bundle, event, panel, steps }: Omit<Props, "onSelect"> & { event: BundleEvent }) {
  const body = useRef<HTMLDivElement>(null);
  // One question is under way at a time, so a player that outruns the server piles nothing up.
  const [asked, setAsked] = useState({ event, panel });
  const { data: shown, pending } = useLoaded(
    useCallback(() => load(bundle, asked.event, asked.panel), [bundle, asked]),
  );
  const behind = asked.event !== event || asked.panel !== panel;
  if (behind && !pending) setAsked({ event, panel });

  const key = shown && `${shown.panel} ${shown.event.seq}`;
  const step = shown && steps?.byEvent.get(shown.event);
  useLayoutEffect(() => {
    body.current?.scrollTo(0, 0);
  }, [key]);
  // A link that the keyboard followed goes with the content that it stood in. The panel takes over its focus.
  const hadFocus = body.current?.querySelector(":focus-visible");
  useLayoutEffect(() => {
    if (hadFocus && !hadFocus.isConnected) body.current?.focus({ preventScroll: true });
  });

  return (
    <div ref={body} class="panel" role="tabpanel" tabIndex={0} aria-busy={pending || undefined} data-scrolls>
      {shown && (
        <ErrorBoundary key={key} resetOn={shown}>
          {shown.panel === "event" && step && step.events.length > 1 && <StepHeading step={step} event={shown.event} />}
          <EventHeading event={shown.event} step={step} runLength={bundle.duration} />
          {shown.content}
        </ErrorBoundary>
      )}
    </div>
  );
}

/** The content comes with the event and the panel that it is for, as the selection may have moved on. */
async function load(bundle: Bundle, event: BundleEvent, panel: Panel) {
  const content = await contentOf(bundle, event, panel).catch((error: unknown) => <Problem error={error} />);
  return { event, panel, content };
}

async function contentOf(bundle: Bundle, event: BundleEvent, panel: Panel): Promise<ComponentChildren> {
  const params = { id: bundle.id, e: String(event.seq) };
  switch (panel) {
    case "event":
      return <EventPanel event={await ask("event", params)} project={bundle.card.project} />;
    case "lineage":
      return <LineagePanel lineage={await ask("lineage", params)} bundle={bundle} event={event} />;
    case "state":
      return <StatePanel state={await ask("state", params)} bundle={bundle} />;
  }
}

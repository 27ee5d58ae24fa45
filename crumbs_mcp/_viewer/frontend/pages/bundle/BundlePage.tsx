import "./bundle.css";

import { useLayoutEffect, useMemo, useState } from "preact/hooks";

import type { BundleAnswer } from "../../api/answers";
import { evidence } from "../../api/evidence";
import { useAnswer } from "../../api/useAnswer";
import { Await, AwaitPage } from "../../components/Await";
import { IconButton } from "../../components/IconButton";
import { ErrorBoundary } from "../../components/Problem";
import { Tabs } from "../../components/Tabs";
import { OpenBundle } from "../../components/Text";
import { href, type Params } from "../../lib/route";
import { useKeys } from "../../lib/useKeys";
import { useTitle } from "../../lib/useTitle";
import { restorePlace } from "../../lib/visit";
import { type Bundle, toBundle } from "./bundle";
import { CallTree } from "./calls/CallTree";
import { CopyLink } from "./calls/CopyLink";
import { FunctionPanel } from "./calls/FunctionPanel";
import { useCalls } from "./calls/useCalls";
import { Findings, hasFindings } from "./Findings";
import { Heading } from "./Heading";
import { Inspector } from "./inspector/Inspector";
import { Outdated } from "./Outdated";
import { PageReplay } from "./page-replay/PageReplay";
import { Player } from "./player/Player";
import { usePlayback } from "./player/usePlayback";
import { eventNamed, type Selection, selectionFrom, selectionParams, showSelection, VIEWS } from "./selection";
import { stepAt, toSteps } from "./steps";
import { Changes } from "./views/Changes";
import { Compare } from "./views/Compare";
import { StepList } from "./views/StepList";
import { Summary } from "./views/Summary";
import { Waterfall } from "./views/Waterfall";

export function BundlePage({ params }: { params: Params }) {
  const id = params.id || "latest";
  const [askedId, setAskedId] = useState(id);
  const answer = useAnswer("bundle", { id: askedId });
  // The first selection writes the whole id over a prefix or `latest`. That is no reason to load the bundle again.
  const isLoaded = !answer.pending && answer.data?.card.id === id;
  if (id !== askedId && !isLoaded) setAskedId(id);

  return (
    <AwaitPage answer={answer}>
      {(answer) => <LoadedBundle key={answer.card.id} answer={answer} params={params} />}
    </AwaitPage>
  );
}

function LoadedBundle({ answer, params }: { answer: BundleAnswer; params: Params }) {
  const bundle = useMemo(() => toBundle(answer), [answer]);
  const selection = selectionFrom(bundle, params);
  const { event, view, panel, other, filter } = selection;
  const change = (changes: Partial<Selection>) => showSelection(bundle, { ...selection, ...changes });

  // The player goes through the steps while they are shown, and otherwise through the events.
  const { replay, steps } = useSteps(bundle, view === "steps");
  const step = steps && event && stepAt(steps, event);
  const playback = usePlayback(steps?.all ?? bundle.events, step ?? event, ({ seq }) =>
    change({ event: bundle.bySeq.get(seq) }),
  );

  const calls = useCalls(bundle, selection);
  const link = href("bundle", selectionParams(bundle, selection));

  const [findingsHidden, setFindingsHidden] = useState(false);
  const toggleFindings = () => setFindingsHidden(!findingsHidden);
  useKeys({
    1: () => change({ view: "waterfall" }),
    2: () => change({ view: "steps" }),
    3: () => change({ view: "changes" }),
    4: () => change({ view: "summary" }),
    5: () => change({ view: "compare" }),
    6: () => change({ view: "calls" }),
    x: toggleFindings,
  });
  useTitle(bundle.card.name);
  useLayoutEffect(restorePlace, []);

  // These do not depend on the selected event, and so are not rendered again for each step of the player.
  const openBundle = useMemo(
    // A citation leads away from the calls, because no event is shown beside them.
    () => ({ id: bundle.id, view: view === "calls" ? undefined : view, panel, other }),
    [bundle, view, panel, other],
  );
  const heading = useMemo(() => <Heading bundle={bundle} />, [bundle]);
  const findings = useMemo(() => <Findings bundle={bundle} hidden={findingsHidden} />, [bundle, findingsHidden]);
  const summary = useMemo(() => <Summary bundle={bundle} />, [bundle]);

  const views = {
    waterfall: (
      <Waterfall
        bundle={bundle}
        selected={event}
        onSelect={playback.jumpTo}
        filter={filter}
        onFilter={(filter) => change({ filter })}
      />
    ),
    steps: (
      <Await answer={replay}>
        {({ plan }) => (
          <StepList bundle={bundle} steps={steps?.all ?? []} plan={plan} selected={step} onSelect={playback.jumpTo} />
        )}
      </Await>
    ),
    changes: <Changes bundle={bundle} selected={event} />,
    summary,
    compare: <Compare id={bundle.id} other={other} onChoose={(other) => change({ other })} />,
    calls: (
      <Await answer={calls.answer}>
        {({ notices }) => (
          <CallTree
            rows={calls.rows}
            notices={notices}
            selected={calls.selected}
            onSelect={({ index }) => change({ call: String(index), suspect: undefined })}
          />
        )}
      </Await>
    ),
  };

  return (
    <OpenBundle.Provider value={openBundle}>
      <div class={bundle.coding ? "bundle coding" : "bundle"} data-view={view}>
        <div class="main">
          {heading}
          {!evidence && <Outdated bundle={bundle} />}
          {params.e && !eventNamed(bundle, params.e) && <NoSuchEvent e={params.e} />}
          {hasFindings(bundle) && findings}
          <section class="views" style={{ "--events": bundle.events.length }}>
            <header>
              <Tabs label="Views of the bundle" titles={VIEWS} selected={view} onSelect={(view) => change({ view })} />
              {view === "calls" && <CopyLink link={link} />}
              {hasFindings(bundle) && (
                <IconButton
                  icon="enlarge"
                  label="Hide or show the findings"
                  pressed={findingsHidden}
                  onClick={toggleFindings}
                />
              )}
            </header>
            <div class="stage" role="tabpanel">
              <ErrorBoundary resetOn={view}>{views[view]}</ErrorBoundary>
            </div>
          </section>
        </div>
        {view === "calls" ? (
          <FunctionPanel
            bundle={bundle}
            row={calls.selected}
            suspect={selection.suspect}
            loading={calls.answer.pending}
          />
        ) : (
          <>
            <PageReplay bundle={bundle} event={event} onSelect={playback.jumpTo}>
              <Inspector
                bundle={bundle}
                event={event}
                steps={steps}
                panel={panel}
                onSelect={(panel) => change({ panel })}
              />
            </PageReplay>
            <Player playback={playback} runLength={bundle.duration} link={link} />
          </>
        )}
      </div>
    </OpenBundle.Provider>
  );
}

/** The replay is loaded when its tab is first shown, and then kept. `steps` is undefined while it is not shown. */
function useSteps(bundle: Bundle, shown: boolean) {
  const [wanted, setWanted] = useState(shown);
  if (shown && !wanted) setWanted(true);
  const replay = useAnswer("replay", { id: bundle.id }, wanted);
  const steps = useMemo(() => replay.data && toSteps(replay.data.steps, bundle), [replay.data, bundle]);
  return { replay, steps: shown ? steps : undefined };
}

function NoSuchEvent({ e }: { e: string }) {
  return (
    <p class="notice" role="alert">
      This bundle has no event e{e.replace(/^e/, "").slice(0, 20)}.
    </p>
  );
}

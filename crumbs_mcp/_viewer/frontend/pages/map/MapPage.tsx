import "./map.css";

import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

import type { Coverage, Facets, SystemMap } from "../../api/answers";
import { useLoaded } from "../../api/useAnswer";
import { useFacets, useLiveAnswer } from "../../api/useKeptAnswer";
import { Await, AwaitPage } from "../../components/Await";
import { Empty } from "../../components/Empty";
import { FilterBox } from "../../components/FilterBox";
import { environmentName } from "../../components/Filters";
import { Page } from "../../components/Page";
import { count, grouped, timestamp } from "../../lib/format";
import { sum } from "../../lib/numbers";
import { href, navigate, type Params, pick, replaceRoute, toQuery } from "../../lib/route";
import { useKeys } from "../../lib/useKeys";
import { NothingRecorded } from "../library/NothingRecorded";
import { Details } from "./Details";
import { Drawing } from "./Drawing";
import { loadLayout } from "./geometry";
import { Hosts } from "./Hosts";
import { callsAt, findPart, neighbours, titleOf } from "./parts";
import { TimeRange } from "./TimeRange";

const FILTERS = ["environment", "since", "until"] as const;
/** Up to so many are listed with their names. */
const CONTAINERS_NAMED = 20;

export function MapPage({ params }: { params: Params }) {
  const facets = useFacets();
  const found = useLiveAnswer("map", pick(params, FILTERS));
  const [words, setWords] = useState("");
  const map = found.data;
  const environment = params.environment ?? map?.environment;

  // The server chooses the environment of the newest run, and the next run must not change it.
  useLayoutEffect(() => {
    if (!params.environment && !found.pending && map?.nodes.length) {
      replaceRoute("map", { ...params, environment: map.environment });
    }
  });

  const matches = map?.nodes.filter((node) =>
    `${node.name} ${titleOf(node)}`.toLowerCase().includes(words.trim().toLowerCase()),
  );
  const toolbar = (facets: Facets) => (
    <>
      <select
        aria-label="environment"
        value={environment}
        onChange={({ currentTarget }) =>
          navigate("map", { ...pick(params, FILTERS), environment: currentTarget.value })
        }
      >
        {[...new Set([...facets.environment, environment ?? ""])].filter(Boolean).map((name) => (
          <option value={name}>{environmentName(name)}</option>
        ))}
      </select>
      <TimeRange params={params} latest={map?.coverage.latest ?? Date.now()} />
      <button
        type="button"
        aria-pressed={Boolean(params.failures)}
        onClick={() => replaceRoute("map", { ...params, focus: "", failures: params.failures ? "" : "1" })}
      >
        Only failures
      </button>
      {params.focus && (
        <button type="button" onClick={() => replaceRoute("map", { ...params, focus: "" })}>
          Show all
        </button>
      )}
      <FilterBox label="Find on the map" value={words} onChange={setWords} matches={matches?.length ?? 0} />
    </>
  );

  return (
    <AwaitPage answer={facets}>
      {(facets) => (
        <div class="map-page">
          <Page title="Map" subtitle={map && coverageText(map.coverage)} toolbar={!facets.empty && toolbar(facets)}>
            <Await answer={found}>
              {(map) => {
                if (facets.empty) return <NothingRecorded facets={facets} />;
                if (map.nodes.length + map.hosts.length === 0) return <NothingToDraw params={params} />;
                const found = words.trim() ? matches?.map((node) => node.id) : undefined;
                return <MapAndPanel map={map} params={params} found={found} />;
              }}
            </Await>
          </Page>
        </div>
      )}
    </AwaitPage>
  );
}

function MapAndPanel({ map, params, found }: { map: SystemMap; params: Params; found: string[] | undefined }) {
  const arrange = useLoaded(loadLayout);
  const panel = useRef<HTMLElement>(null);
  const { focus, failures } = params;
  const drawn = useMemo(() => narrowed(map, focus, Boolean(failures)), [map, focus, failures]);
  const selected = findPart(map, params.on);
  const filters = { ...pick(params, FILTERS), environment: map.environment };
  const containers = sum(map.hosts.flatMap((host) => host.services.map((service) => service.container_count || 1)));
  const bright = found ?? (selected?.nodes.length ? selected.nodes : undefined);
  const onFocusOn = (id?: string) => replaceRoute("map", { ...params, on: id ?? params.on, focus: id, failures: "" });

  /** The keyboard goes on in the panel, and comes back to the node when that is closed. */
  function onSelect(id?: string) {
    const byKeyboard = document.querySelector(":is(.map, .map *):focus-visible");
    const node = document.querySelector<HTMLElement>(".node[aria-pressed=true]");
    replaceRoute("map", { ...params, on: id });
    panel.current?.scrollTo(0, 0);
    if (byKeyboard) (id || !node ? panel.current : node)?.focus();
  }

  useKeys({
    Escape: () => (selected ? onSelect() : onFocusOn()),
    n: () => onFocusOn(focus === selected?.id ? undefined : selected?.node?.id),
  });

  return (
    <div class="map">
      {drawn.nodes.length === 0 ? (
        <Empty title={failures ? "Nothing failed" : "No service was recorded"} />
      ) : (
        <Await answer={arrange}>
          {(arrange) => (
            <Drawing
              {...{ ...drawn, arrange, selected, onSelect, onFocusOn }}
              name={toQuery({ focus, failures })}
              bright={bright && new Set(bright)}
            />
          )}
        </Await>
      )}
      <aside ref={panel} tabIndex={-1} aria-label={selected ? "Selected" : "Hosts"} data-scrolls>
        {selected ? (
          <Details
            key={selected.id}
            part={selected}
            isFocused={focus === selected.id}
            {...{ map, filters, onSelect, onFocusOn }}
          />
        ) : (
          <>
            <h3>{hostsText(map)}</h3>
            <Hosts hosts={map.hosts} inFull={containers <= CONTAINERS_NAMED} onSelect={onSelect} />
            <p class="faint">
              {containers > CONTAINERS_NAMED && "A dot is a container. "}A cross or a dashed line marks failures. Click
              anything for its bundles.
            </p>
          </>
        )}
      </aside>
    </div>
  );
}

function narrowed({ nodes, calls }: SystemMap, focus: string | undefined, onlyFailures: boolean) {
  if (focus && nodes.some((node) => node.id === focus)) {
    const near = neighbours(calls, focus);
    return { nodes: nodes.filter((node) => near.includes(node.id)), calls: callsAt(calls, focus) };
  }
  if (!onlyFailures) return { nodes, calls };
  const failed = calls.filter((call) => call.failed);
  const ends = new Set(failed.flatMap((call) => [call.caller, call.callee]));
  return { nodes: nodes.filter((node) => node.failed || ends.has(node.id)), calls: failed };
}

function NothingToDraw({ params }: { params: Params }) {
  return (
    <Empty title="Nothing to draw">
      No run of this environment{params.since || params.until ? " and time" : ""} names a service.{" "}
      {(params.since || params.until) && <a href={href("map", pick(params, ["environment"]))}>Show any time</a>}
    </Empty>
  );
}

function hostsText({ hosts, host_count: total }: SystemMap): string {
  if (total === 0) return "No host was recorded";
  return total > hosts.length ? `${hosts.length} of ${count(total, "host")}` : count(total, "host");
}

function coverageText({ bundles, newest, unread, oldest, latest, has_more_coding_runs: moreRuns }: Coverage): string {
  if (oldest === null || latest === null) return "";
  const sentences = [
    newest === null
      ? `Counts cover ${bundles > 1 ? "all" : "the"} ${count(bundles, "bundle")} from ${timestamp(oldest)} to ${timestamp(latest)}.`
      : `Counts cover a sample: the newest ${count(newest, "bundle")}, and ${grouped(bundles - newest)} older ones ` +
        "from each service and its failures. For exact counts, choose a shorter time.",
    unread > 0 && `${count(unread, "bundle is", "bundles are")} too large to read for calls.`,
    moreRuns && "Older coding runs are left out.",
  ];
  return sentences.filter(Boolean).join(" ");
}

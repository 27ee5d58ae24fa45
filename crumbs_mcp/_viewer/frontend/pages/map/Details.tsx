import type { ComponentChildren } from "preact";

import type { BundlesOnMap, MapCall, MapDeploy, MapNode, SystemMap } from "../../api/answers";
import { useLiveAnswer } from "../../api/useKeptAnswer";
import { Await } from "../../components/Await";
import { LibraryLink } from "../../components/Badges";
import { Pages } from "../../components/Pages";
import { ShowMore } from "../../components/ShowMore";
import { ago, grouped, shortId, timestamp, withArrows } from "../../lib/format";
import { bundleHref, type Params } from "../../lib/route";
import { Hosts } from "./Hosts";
import { Failures, Shape } from "./Marks";
import { type Part, shortVersion, tally, titleOf } from "./parts";

const CALLS_SHOWN = 12;

interface Props {
  map: SystemMap;
  part: Part;
  filters: Params;
  isFocused: boolean;
  onSelect: (id?: string) => void;
  onFocusOn: (id?: string) => void;
}

/** What is known of the selected part, and its bundles. */
export function Details({ map, part, filters, isFocused, onSelect, onFocusOn }: Props) {
  const { node, call, host } = part;
  const hosts = map.hosts
    .map((one) => ({ ...one, agents: [], services: one.services.filter((service) => service.node === part.id) }))
    .filter((one) => one.services.length > 0);
  const ends = map.nodes.filter((one) => one.id === call?.caller || one.id === call?.callee);
  return (
    <>
      <header>
        <h3>{part.what}</h3>
        <button type="button" onClick={() => onSelect()}>
          Close
        </button>
        <h2>
          <bdi>{part.title}</bdi>
        </h2>
      </header>
      {node && <Facts node={node} />}
      {node && (
        <p class="actions">
          <button type="button" aria-pressed={isFocused} onClick={() => onFocusOn(isFocused ? undefined : node.id)}>
            Only its neighbours
          </button>
          {node.kind === "service" && node.name && !node.within && (
            <LibraryLink filters={{ ...filters, service: node.name }}>In the library</LibraryLink>
          )}
        </p>
      )}
      <Group title={tally(part)}>
        <Bundles params={{ ...filters, on: part.id }} />
      </Group>
      {node && <Calls title="Called by" map={map} at={node} end="caller" onSelect={onSelect} />}
      {node && <Calls title="Calls" map={map} at={node} end="callee" onSelect={onSelect} />}
      {ends.length > 0 && (
        <Group title="Between">
          {ends.map((end) => (
            <Entry node={end} counted={end} onSelect={onSelect} />
          ))}
        </Group>
      )}
      {(host ?? hosts.length > 0) && (
        <Group title={host ? "What ran there" : "Where it ran"}>
          <Hosts hosts={host ? [host] : hosts} inFull onSelect={onSelect} />
        </Group>
      )}
    </>
  );
}

function Group({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section class="group" aria-label={title}>
      <h3>{title}</h3>
      {children}
    </section>
  );
}

function Facts({ node }: { node: MapNode }) {
  const { name, system, within, kind, deploy, folded } = node;
  const facts = [name !== titleOf(node) && name, system, within && `${kind === "service" ? "in" : "of"} ${within}`];
  return (
    <>
      {[...facts, folded.join(", ") + (node.stands_for > folded.length ? " and others" : "")].map(
        (fact) =>
          fact && (
            <p class="faint">
              <bdi>{fact}</bdi>
            </p>
          ),
      )}
      {kind === "gateway" && <p class="faint">Several services answer here, and none recorded these requests.</p>}
      {deploy && <Deployed deploy={deploy} />}
    </>
  );
}

function Deployed({ deploy: { version, time, subject, bundle } }: { deploy: MapDeploy }) {
  const name = <bdi>{shortVersion(version)}</bdi>;
  if (time === null) return <p>Runs {name}.</p>;
  return (
    <p title={timestamp(time)}>
      {bundle ? (
        <>
          Deployed <a href={bundleHref(bundle)}>{name}</a>
        </>
      ) : (
        <>Runs {name}, first seen</>
      )}{" "}
      {ago(time)}. <bdi class="faint">{subject}</bdi>
    </p>
  );
}

function Bundles({ params }: { params: Params }) {
  const first = useLiveAnswer("map_bundles", params, () => !document.querySelector(".on-map:hover"));
  const rows = ({ bundles }: BundlesOnMap) =>
    bundles.map(({ bundle, failed_here: failed, seq }) => (
      <a key={bundle.id} class="entry" href={bundleHref(bundle.id, seq)} title={bundle.title} data-item>
        <span class="line">
          {failed && <span class="failures">✕ </span>}
          {withArrows(bundle.title) || "No name"}
        </span>
        <span class="faint" title={timestamp(bundle.started)}>
          {failed ? "failed here" : bundle.status === "failed" ? "failed elsewhere" : bundle.status},{" "}
          {ago(bundle.started)}, <code>{shortId(bundle.id)}</code>
        </span>
      </a>
    ));
  return (
    <div class="on-map" data-scrolls>
      <Await answer={first}>
        {(page) => (
          <Pages question="map_bundles" params={params} first={page} more="Show more">
            {rows}
          </Pages>
        )}
      </Await>
    </div>
  );
}

interface CallsProps extends Pick<Props, "map" | "onSelect"> {
  title: string;
  at: MapNode;
  /** The end that is listed. */
  end: "caller" | "callee";
}

function Calls({ title, map, at, end, onSelect }: CallsProps) {
  const calls = map.calls
    .filter((call) => call[end === "caller" ? "callee" : "caller"] === at.id)
    .sort((a, b) => b.failed - a.failed || b.bundles - a.bundles);
  if (calls.length === 0) return null;
  return (
    <Group title={title}>
      <ShowMore items={calls} batch={CALLS_SHOWN}>
        {(call) => {
          const other = map.nodes.find((node) => node.id === call[end]);
          return other && <Entry key={call.id} node={other} counted={call} onSelect={onSelect} />;
        }}
      </ShowMore>
    </Group>
  );
}

function Entry({ node, counted, onSelect }: { node: MapNode; counted: MapCall | MapNode } & Pick<Props, "onSelect">) {
  return (
    <button
      type="button"
      class="entry"
      data-kind={node.kind}
      title={tally(counted)}
      onClick={() => onSelect(counted.id)}
    >
      <Shape of={node.kind} />
      <bdi class="line">{titleOf(node)}</bdi>
      <Failures failed={counted.failed} />
      <span class="faint">{grouped(counted.bundles)}</span>
    </button>
  );
}

// What the parts of the map are called, and how they belong together.

import type { MapCall, MapHost, MapNode, Named, SystemMap } from "../../api/answers";
import { count, grouped } from "../../lib/format";

type Counted = Pick<Named, "id" | "bundles" | "failed">;

export const KINDS: Record<MapNode["kind"], string> = {
  service: "service",
  database: "database",
  cache: "cache",
  queue: "queue",
  api: "outside API",
  gateway: "shared address",
};

/** Whatever can be selected. */
export interface Part extends Counted {
  what: string;
  title: string;
  /** The nodes that stay bright while it is selected. */
  nodes: string[];
  node?: MapNode;
  call?: MapCall;
  host?: MapHost;
}

export function titleOf(node: MapNode): string {
  if (node.stands_for) return `${grouped(node.stands_for)} more`;
  if (node.kind === "service") return node.name || "No name";
  if (node.kind !== "database" && node.kind !== "cache") return node.name || node.system || "No name";
  // Of `host:port/name` or a file, the end says the most. A cache's end is only a number.
  const parts = node.name.split(/[\\/]/).filter(Boolean);
  return parts.findLast((part) => !/^\d+$/.test(part)) ?? (node.system || "No name");
}

export function detailOf(node: MapNode): string {
  if (node.stands_for) return `${KINDS[node.kind]}s`;
  if (node.kind !== "service") return node.system || KINDS[node.kind];
  if (node.within) return `in ${node.within}`;
  return node.deploy ? shortVersion(node.deploy.version) : "";
}

export function shortVersion(version: string): string {
  return /^[0-9a-f]{12,}$/.test(version) ? version.slice(0, 7) : version;
}

export function hostName(host: MapHost): string {
  return host.name || "Host not recorded";
}

export function tally({ bundles, failed }: Counted): string {
  return count(bundles, "bundle") + (failed ? `, failed in ${grouped(failed)}` : "");
}

export function neighbours(calls: MapCall[], id: string): string[] {
  return [id, ...callsAt(calls, id).flatMap((call) => [call.caller, call.callee])];
}

export function callsAt(calls: MapCall[], id: string): MapCall[] {
  return calls.filter((call) => call.caller === id || call.callee === id);
}

export function findPart(map: SystemMap, id: string | undefined): Part | undefined {
  const name = (wanted: string) => map.nodes.filter((node) => node.id === wanted).map(titleOf)[0] ?? "";
  const node = map.nodes.find((one) => one.id === id);
  if (node)
    return { ...node, what: KINDS[node.kind], title: titleOf(node), nodes: neighbours(map.calls, node.id), node };
  const call = map.calls.find((one) => one.id === id);
  if (call) {
    const nodes = [call.caller, call.callee];
    return { ...call, what: "call", title: nodes.map(name).join(" → "), nodes, call };
  }
  return map.hosts.flatMap(partsOfHost).find((part) => part.id === id);
}

function partsOfHost(host: MapHost): Part[] {
  const on = host.name ? ` on ${host.name}` : "";
  return [
    { ...host, what: "host", title: hostName(host), nodes: host.services.map((service) => service.node), host },
    ...host.agents.map((agent) => ({ ...agent, what: "coding runs", title: agent.name + on, nodes: [] })),
    ...host.services.flatMap((service) => [
      { ...service, what: "service on a host", title: service.name + on, nodes: [service.node], node: undefined },
      ...service.containers.map((one) => ({ ...one, what: "container", title: one.name + on, nodes: [service.node] })),
    ]),
  ];
}

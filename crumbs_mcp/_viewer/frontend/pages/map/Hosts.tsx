import type { HostedService, MapHost } from "../../api/answers";
import { ShowMore } from "../../components/ShowMore";
import { count, grouped } from "../../lib/format";
import { Failures, Shape } from "./Marks";
import { hostName, tally } from "./parts";

const [HOSTS_SHOWN, SERVICES_SHOWN] = [20, 5];

interface Props {
  hosts: MapHost[];
  /** Whether all services are listed, and their containers by name. */
  inFull?: boolean;
  onSelect: (id: string) => void;
}

/** Each host as a box, with its services, their containers, and its coding runs. */
export function Hosts({ hosts, inFull = false, onSelect }: Props) {
  return (
    <ShowMore items={hosts} batch={HOSTS_SHOWN}>
      {(host) => {
        const services = inFull ? host.services : host.services.slice(0, SERVICES_SHOWN);
        const others = host.services.length - services.length;
        return (
          <section class="host" key={host.id} aria-label={hostName(host)}>
            <button
              type="button"
              class="entry"
              title={`${host.name}: ${tally(host)}`}
              onClick={() => onSelect(host.id)}
            >
              <Shape of="host" />
              <bdi class="line name">{hostName(host)}</bdi>
              <Failures failed={host.failed} />
            </button>
            {services.map((service) => (
              <Service key={service.id} {...{ service, inFull, onSelect }} />
            ))}
            {others > 0 && (
              <button type="button" class="entry faint" onClick={() => onSelect(host.id)}>
                and {count(others, "more service")}
              </button>
            )}
            {host.agents.map((agent) => (
              <button type="button" class="entry agent" key={agent.id} onClick={() => onSelect(agent.id)}>
                <Shape of="agent" />
                <bdi class="line">{agent.name}</bdi>
                <span class="faint">{count(agent.bundles, "coding run")}</span>
                <Failures failed={agent.failed} />
              </button>
            ))}
          </section>
        );
      }}
    </ShowMore>
  );
}

function Service({ service, inFull, onSelect }: Omit<Props, "hosts"> & { service: HostedService }) {
  const shown = service.containers.slice(0, inFull ? undefined : 3);
  const others = service.container_count - shown.length;
  return (
    <div class={inFull ? "hosted full" : "hosted"}>
      <button
        type="button"
        class="entry"
        title={`${service.name}: ${tally(service)}`}
        onClick={() => onSelect(service.id)}
      >
        <bdi class="line">{service.name}</bdi>
        {(inFull || shown.length === 0) && <Failures failed={service.failed} />}
      </button>
      <span class="containers">
        {shown.map((container) => {
          const about = `${container.name}, container: ${tally(container)}`;
          return (
            <button
              type="button"
              key={container.id}
              class={container.failed ? "container failed" : "container"}
              title={about}
              aria-label={about}
              onClick={() => onSelect(container.id)}
            >
              {container.failed > 0 && "✕"}
              {inFull && <bdi class="line">{withoutStart(container.name, service.name)}</bdi>}
            </button>
          );
        })}
        {others > 0 && <span class="faint">+{grouped(others)}</span>}
      </span>
    </div>
  );
}

/** A pod's name begins with its service's, which stands above it already. */
function withoutStart(name: string, service: string): string {
  return name.startsWith(`${service}-`) ? `…${name.slice(service.length)}` : name;
}

import type { BundleCard } from "../api/answers";

type Origin = Pick<BundleCard, "agent" | "service" | "environment" | "host" | "container">;

/** The columns of a row that say whose run it was, and where. */
export function Origin({ bundle: { agent, service, environment, host, container } }: { bundle: Origin }) {
  return (
    <>
      {environment && <bdi class="line environment">{environment}</bdi>}
      <span class="line" title={[service, host, container].filter(Boolean).join(", ")}>
        {agent ?? service}
      </span>
    </>
  );
}

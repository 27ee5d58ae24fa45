import type { MapNode } from "../../api/answers";
import { grouped } from "../../lib/format";

const SHAPES: Record<MapNode["kind"] | "host" | "agent", string> = {
  service: "M8 1.5l5.5 3v7L8 14.5l-5.5-3v-7zM2.5 4.5L8 7.7l5.5-3.2M8 7.7v6.8",
  database: "M3 4c0-2.7 10-2.7 10 0S3 6.7 3 4v8c0 2.7 10 2.7 10 0V4M3 8c0 2.7 10 2.7 10 0",
  cache: "M9 1.5L3.5 9h4L7 14.5 12.5 7h-4z",
  queue: "M1.5 4.5h13v7h-13zM6 4.5v7M10 4.5v7",
  api: "M8 2a6 6 0 100 12A6 6 0 008 2c-3.5 3-3.5 9 0 12 3.5-3 3.5-9 0-12M2 8h12",
  gateway: "M1.5 8H7l4-4.5h3.5M7 8l4 4.5h3.5M7 8h7.5",
  host: "M2 3h12v4H2zM2 9h12v4H2zM4.5 5h.1M4.5 11h.1",
  agent: "M2.5 4l4 4-4 4M8.5 12h5",
};

export function Shape({ of }: { of: keyof typeof SHAPES }) {
  return (
    <svg class="shape" viewBox="0 0 16 16" aria-hidden="true">
      <path d={SHAPES[of]} />
    </svg>
  );
}

/** The cross tells a failure where its colour cannot. */
export function Failures({ failed }: { failed: number }) {
  if (!failed) return null;
  return (
    <span class="failures" role="img" aria-label={`failed in ${grouped(failed)}`}>
      ✕ {grouped(failed)}
    </span>
  );
}

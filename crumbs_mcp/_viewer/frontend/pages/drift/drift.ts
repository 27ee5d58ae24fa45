import type { DriftReport } from "../../api/answers";
import { duration } from "../../lib/format";

export type Drift = DriftReport["drift"];
export type DriftChange = Drift["changes"][number];
export type Deploy = Drift["deploys"][number];

export function amount(value: number, unit: string): string {
  if (unit === "share") return `${Math.round(value * 100)}%`;
  return unit === "ms" ? duration(value) : value.toLocaleString("en", { maximumFractionDigits: 1 });
}

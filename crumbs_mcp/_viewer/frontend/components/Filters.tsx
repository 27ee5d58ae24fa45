import { shortPaths } from "../lib/paths";
import { navigate, type Params } from "../lib/route";

export type FilterName =
  "status" | "environment" | "route" | "service" | "agent" | "project" | "tag" | "session" | "since" | "until";

const NO_ENVIRONMENT = "none";
const AGES = new Map([
  ["1h", "Last hour"],
  ["1d", "Last day"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
]);

interface Props {
  page: string;
  params: Params;
  /** The recorded values of each filter. */
  facets: Partial<Record<FilterName, string[]>>;
  names: readonly FilterName[];
}

/** Menus that narrow a page by changing its address. A filter that has no values and is not set gets none. */
export function Filters({ page, params, facets, names }: Props) {
  return (
    <>
      {names.map((name) => {
        const chosen = params[name] ?? "";
        const values = [...new Set([...(name === "since" ? AGES.keys() : (facets[name] ?? [])), chosen])].filter(
          Boolean,
        );
        if (values.length === 0 || (name === "environment" && !chosen && !hasEnvironments(values))) return null;
        const labels = labelsOf(name, values);
        return (
          <select
            key={name}
            id={`filter-${name}`}
            class={chosen && "set"}
            aria-label={name}
            value={chosen}
            onChange={(event) => navigate(page, { ...params, [name]: event.currentTarget.value })}
          >
            <option value="">Any {name === "since" || name === "until" ? "time" : name}</option>
            {values.map((value) => (
              <option value={value}>{labels?.get(value) ?? value}</option>
            ))}
          </select>
        );
      })}
    </>
  );
}

export function environmentName(name: string): string {
  return name === NO_ENVIRONMENT ? "No environment" : name;
}

function hasEnvironments(names: string[]): boolean {
  return names.some((name) => name !== NO_ENVIRONMENT);
}

function labelsOf(name: FilterName, values: string[]): Map<string, string> | undefined {
  if (name === "since") return AGES;
  if (name === "until") return new Map(values.map((value) => [value, `Until ${value}`]));
  if (name === "environment") return new Map(values.map((value) => [value, environmentName(value)]));
  return name === "project" ? shortPaths(values) : undefined;
}

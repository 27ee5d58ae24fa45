import type { Facets } from "../api/answers";
import { navigate, type Params } from "../lib/route";

export type FilterName = "service" | "agent" | "project" | "tag" | "session" | "since";

const AGES = new Map([
  ["1h", "Last hour"],
  ["1d", "Last day"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
]);

interface Props {
  page: string;
  params: Params;
  facets: Facets;
  names: readonly FilterName[];
}

/** Menus that narrow a page by changing its address. A filter that has no values and is not set gets none. */
export function Filters({ page, params, facets, names }: Props) {
  return (
    <>
      {names.map((name) => {
        const chosen = params[name] ?? "";
        const values = [...new Set([...valuesOf(name, facets), chosen])].filter(Boolean);
        if (values.length === 0) return null;
        return (
          <select
            key={name}
            id={`filter-${name}`}
            class={chosen && "set"}
            aria-label={name}
            value={chosen}
            onChange={(event) => navigate(page, { ...params, [name]: event.currentTarget.value })}
          >
            <option value="">Any {name === "since" ? "time" : name}</option>
            {values.map((value) => (
              <option value={value}>{name === "since" ? (AGES.get(value) ?? value) : value}</option>
            ))}
          </select>
        );
      })}
    </>
  );
}

function valuesOf(name: FilterName, facets: Facets): Iterable<string> {
  if (name === "since") return AGES.keys();
  return name === "session" ? [] : facets[name];
}

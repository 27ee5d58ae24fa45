import { Filters } from "../../components/Filters";
import { DAY } from "../../lib/format";
import { navigate, type Params } from "../../lib/route";

/** The menu of ages or, once the address has an `until`, two times in UTC. */
export function TimeRange({ params, latest }: { params: Params; latest: number }) {
  const change = (range: Params) => navigate("map", { ...params, ...range });
  if (!params.until) {
    const end = Math.ceil((latest + 1) / 60_000) * 60_000;
    return (
      <>
        <Filters page="map" params={params} facets={{}} names={["since"]} />
        <button type="button" onClick={() => change({ since: utc(end - DAY), until: utc(end) })}>
          From and to…
        </button>
      </>
    );
  }
  return (
    <>
      {(["since", "until"] as const).map((end) => (
        <input
          type="datetime-local"
          class="set"
          aria-label={`${end}, in UTC`}
          title={`${end}, in UTC`}
          value={params[end]?.slice(0, 16)}
          onChange={({ currentTarget: { value } }) => value && change({ [end]: `${value}:00Z` })}
        />
      ))}
      <button type="button" onClick={() => change({ since: "", until: "" })}>
        Any time
      </button>
    </>
  );
}

function utc(time: number): string {
  return `${new Date(time).toISOString().slice(0, 19)}Z`;
}

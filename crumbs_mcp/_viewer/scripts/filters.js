// Controls that narrow a page by changing its address.

import { h } from "./dom.js";
import { go } from "./route.js";

const AGES = [
  ["1h", "Last hour"],
  ["1d", "Last day"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
];

/** A menu for each of `names` that has values to offer, or is set. */
export function filters(page, params, facets, names) {
  return names.map((name) => {
    const options = name === "since" ? [...AGES] : (facets[name] ?? []).map((value) => [value, value]);
    if (params[name] && !options.some(([value]) => value === params[name])) options.push([params[name], params[name]]);
    // By position, since the text of an option has its control characters spelled out.
    const onchange = ({ target }) => go(page, { ...params, [name]: options[target.selectedIndex - 1]?.[0] });
    const option = ([value, text]) => h("option", { selected: value === params[name] }, text);
    const properties = { id: `filter-${name}`, "aria-label": name, "data-set": Boolean(params[name]), onchange };
    return (
      options.length > 0 &&
      h("select", properties, h("option", name === "since" ? "Any time" : `Any ${name}`), options.map(option))
    );
  });
}

export function only(params, names) {
  return Object.fromEntries(names.map((name) => [name, params[name]]));
}

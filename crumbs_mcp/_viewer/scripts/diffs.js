// Changes to rows and files.

import { h } from "./dom.js";
import { inPortions } from "./parts.js";
import { asText, isMapping, masked, valueView } from "./values.js";

const LINE_CLASSES = { "+": ".added", "-": ".removed", " ": "", gap: ".between" };

export function rowDiff({ record: { data, name }, rolled_back }) {
  const [before, after] = [data.before, data.after].map((row) => new Map(isMapping(row) ? Object.entries(row) : []));
  const sides = [
    ["Before", before, "td.removed"],
    ["After", after, "td.added"],
  ].filter(([, row]) => row.size);
  const line = (column) => {
    const changed = JSON.stringify(before.get(column)) !== JSON.stringify(after.get(column));
    const cells = sides.map(([, row, cell]) =>
      h(changed ? cell : "td", row.has(column) && valueView(row.get(column), 9)),
    );
    return h("tr", h("th", { scope: "row" }, column), cells);
  };
  const key = isMapping(data.key)
    ? Object.entries(data.key).map(([column, value]) => `${column}=${asText(value)}`)
    : [];
  return h(
    "figure.diff",
    h(
      "figcaption",
      h("bdi", asText(data.table ?? name), " ", key.join(", ")),
      chip(data.operation),
      rolled_back && chip("rolled back"),
    ),
    h(
      "table.row-diff",
      h(
        "tr",
        h("td"),
        sides.map(([title]) => h("th", { scope: "col" }, title)),
      ),
      [...new Set([...before.keys(), ...after.keys()])].map(line),
    ),
  );
}

export function fileDiff({ record: { data, name }, hunks }, { project }) {
  const within = (path) => (project && path.startsWith(`${project}/`) ? path.slice(project.length + 1) : path);
  const lines = hunks.flatMap((hunk, place) => (place ? [["gap", null, null, "⋯"], ...hunk] : hunk));
  const total = (wanted) => lines.filter(([sign]) => sign === wanted).length;
  const numbered = lines.some(([, before, after]) => before !== null || after !== null);
  const line = ([sign, before, after, text]) =>
    h(
      `div.code-line${LINE_CLASSES[sign]}`,
      numbered && [h("span.number", before), h("span.number", after)],
      h("span.sign", sign === "gap" ? "" : sign),
      h("span", masked(text)),
    );
  return h(
    "figure.diff",
    h(
      "figcaption",
      h("bdi", data.old_path && `${within(asText(data.old_path))} → `, within(asText(data.path ?? name))),
      data.change !== "update" && chip(data.change),
      data.partial
        ? chip("not all lines are recorded")
        : h("span.tally", h("ins", `+${total("+")}`), " ", h("del", `−${total("-")}`)),
    ),
    h("div.code", inPortions(lines, 300, line)),
  );
}

function chip(text) {
  return text && h("span.chip", asText(text));
}

// One event in full. Whatever has no view of its own is listed as it was recorded.

import { fileDiff, rowDiff } from "./diffs.js";
import { h } from "./dom.js";
import { exception } from "./frames.js";
import { block, fields, isMapping } from "./values.js";

const ABSENT = [undefined, null];
const isText = (value) => typeof value === "string";
const LEADS = ["statement", "command", "text", "message", "output", "reasoning"];

/** The view for a kind, and the fields that it shows with the form in which it expects them. */
const VIEWS = new Map([
  [
    "exception",
    [
      ({ record }) => exception({ type: record.name, ...record.data }),
      { type: isText, message: isText, stacktrace: isText, frames: Array.isArray, chain: Array.isArray },
    ],
  ],
  ["db.row", [rowDiff, { table: isText, operation: isText, key: isMapping, before: isMapping, after: isMapping }]],
  ["file.edit", [fileDiff, { path: isText, change: isText, before: isText, after: isText }]],
]);

export function eventView(answer, model) {
  const { data, ...envelope } = answer.record;
  const [view, expected] = VIEWS.get(envelope.kind) ?? [texts, Object.fromEntries(LEADS.map((key) => [key, isText]))];
  const shown = ([key, value]) => Object.hasOwn(expected, key) && (ABSENT.includes(value) || expected[key](value));
  const rest = Object.entries(data).filter((entry) => !shown(entry));
  return [
    answer.rolled_back && h("p.notice", "This write was rolled back."),
    view(answer, model),
    rest.length > 0 && fields(Object.fromEntries(rest)),
    h("details.nested.envelope", h("summary", "Ids and times"), fields(envelope)),
  ];
}

function texts({ record: { name, data } }) {
  const given = LEADS.filter((key) => isText(data[key]) && data[key]);
  return [name && h("h2", name.slice(0, 300)), given.map((key) => [h("h3", key), block(data[key])])];
}

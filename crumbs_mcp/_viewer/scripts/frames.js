// An exception: its frames with source and locals, the innermost first, and the exceptions behind it.

import { h } from "./dom.js";
import { inPortions } from "./parts.js";
import { asText, block, fields, isMapping, mappings, masked } from "./values.js";

const RELATIONS = new Map([
  ["cause", "Caused by"],
  ["context", "While handling"],
  ["member", "In the group"],
]);

export function exception(data) {
  const behind = (other) => [h("h3", RELATIONS.get(other.relation) ?? "After"), thrown(other)];
  return [thrown(data), mappings(data.chain).map(behind)];
}

function thrown({ type, message, frames, stacktrace }) {
  const stack = mappings(frames).toReversed();
  const lead = stack.find((frame) => frame.in_app) ?? stack[0];
  return [
    (type || message) &&
      h("p.thrown", h("strong", asText(type ?? "")), " ", masked(asText(message ?? "").slice(0, 4000))),
    inPortions(stack, 40, (frame) => frameView(frame, frame === lead)),
    stacktrace &&
      h("details.nested", { open: !stack.length }, h("summary", "The stack as text"), block(asText(stacktrace))),
  ];
}

function frameView({ file, line, function: within, source, in_app, locals }, open) {
  const place = [file, line].filter(Boolean).map(asText).join(":");
  const known = isMapping(locals) && Object.keys(locals).length > 0;
  return h(
    in_app ? "details.frame.own" : "details.frame",
    { open },
    h(
      "summary",
      h("bdi", place || "?"),
      within && [h("span.faint", " in "), h("bdi", asText(within))],
      source && h("code.source", masked(asText(source).trim())),
    ),
    known ? fields(locals) : h("p.faint", "No locals were recorded."),
  );
}

// What the summary found, and the summary as an agent reads it.

import { h } from "./dom.js";
import { count } from "./format.js";
import { inPortions } from "./parts.js";
import { cite, prose } from "./prose.js";

const OPEN = 3;
const CITED = 5;

export function findings({ id, notices, notes, summary }) {
  const note = ([seq, text]) => h("p.note", h("strong", "Note "), h("bdi", text.slice(0, 600)), " ", cite(id, seq));
  const finding = ({ title, events, details }, rank) => {
    const cites = [
      events.slice(0, CITED).map((seq) => [" ", cite(id, seq)]),
      events[CITED] && h("span.faint", ` +${events.length - CITED}`),
    ];
    const line = [h("span.rank", rank + 1), h("span", prose(title, id), cites)];
    if (!details.length) return h("div.finding", h("div.claim", line));
    const lines = details.flatMap((text) => text.split("\n")).map((text) => h("p", prose(text, id)));
    return h("details.finding", { open: rank < OPEN }, h("summary.claim", line), h("div.grounds", lines));
  };
  return (
    notices.length + notes.length + summary.findings.length > 0 &&
    h(
      "section.findings",
      { "aria-label": "Findings" },
      notices.map((text) => h("p.notice", prose(text, id))),
      inPortions(notes, 3, note),
      inPortions(summary.findings, 6, finding),
    )
  );
}

export function summaryView({ id, summary }) {
  return h(
    "div.scroller",
    h("p.faint", `This is what a coding agent gets from get_summary: ${count(summary.tokens, "token")}.`),
    h(
      "div.summary",
      summary.text.split("\n").map((line) => h("p", prose(line, id))),
    ),
  );
}

// All the changes that a bundle made to rows and files, in order.

import { ask } from "./answers.js";
import { fileDiff, rowDiff } from "./diffs.js";
import { h } from "./dom.js";
import { clock } from "./format.js";
import { empty, inPortions, later } from "./parts.js";
import { cite } from "./prose.js";

export function changes(model) {
  const edits = model.events.filter((event) => event.edit);
  const change = ({ seq, kind, at }) =>
    h(
      "div.change",
      h("div.meta", cite(model.id, seq), at !== null && h("span", clock(at, model.length))),
      later(
        ask("event", { id: model.id, e: seq }).then((answer) =>
          (kind === "db.row" ? rowDiff : fileDiff)(answer, model),
        ),
      ),
    );
  return h(
    "div.scroller",
    edits.length ? inPortions(edits, 20, change) : empty("No change to a row or a file was recorded"),
  );
}

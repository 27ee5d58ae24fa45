import "./diff.css";

import type { DiffLine, EventDetail } from "../../../api/answers";
import { ShowMore } from "../../../components/ShowMore";
import { asText } from "./json";
import { Masked } from "./Value";

const LINE_CLASSES = { "+": "added", "-": "removed", " ": "" };
const BETWEEN_HUNKS: DiffLine = { sign: " ", before: null, after: null, text: "⋯" };

/** An edit of a file. Paths within `project` are shown from there. */
export function FileDiff({ event: { name, data, hunks }, project }: { event: EventDetail; project: string | null }) {
  const relative = (path: string) =>
    project && path.startsWith(`${project}/`) ? path.slice(project.length + 1) : path;
  const paths = [data.old_path, data.path ?? name].filter(Boolean).map(asText).map(relative);
  const change = asText(data.change);
  const lines = hunks.flatMap((hunk, index) => (index === 0 ? hunk : [BETWEEN_HUNKS, ...hunk]));
  const numbered = lines.some(({ before, after }) => before !== null || after !== null);

  return (
    <figure class="diff">
      <figcaption>
        <bdi>{paths.join(" → ")}</bdi>
        {change && change !== "update" && <span class="chip">{change}</span>}
        {data.partial ? <span class="chip">not all lines are recorded</span> : <Tally lines={lines} />}
      </figcaption>
      <div>
        <ShowMore items={lines} batch={300}>
          {(line) => <Line line={line} numbered={numbered} />}
        </ShowMore>
      </div>
    </figure>
  );
}

function Tally({ lines }: { lines: DiffLine[] }) {
  const total = (sign: DiffLine["sign"]) => lines.filter((line) => line.sign === sign).length;
  return (
    <span class="tally">
      <ins>+{total("+")}</ins> <del>−{total("-")}</del>
    </span>
  );
}

function Line({ line, numbered }: { line: DiffLine; numbered: boolean }) {
  return (
    <div class={`code-line ${line === BETWEEN_HUNKS ? "between" : LINE_CLASSES[line.sign]}`}>
      {numbered && <span class="number">{line.before}</span>}
      {numbered && <span class="number">{line.after}</span>}
      <span class="sign">{line.sign}</span>
      <span>
        <Masked text={line.text} />
      </span>
    </div>
  );
}

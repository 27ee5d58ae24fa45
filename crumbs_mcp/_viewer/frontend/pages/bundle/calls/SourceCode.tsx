import { useLayoutEffect, useRef } from "preact/hooks";

import type { FunctionAnswer, FunctionSource } from "../../../api/answers";
import { evidence } from "../../../api/evidence";
import { Masked } from "../values/Value";

type Stretches = FunctionAnswer["lines"];

interface Props {
  answer: FunctionAnswer;
  ran: Stretches;
  pointedAt: number | undefined;
}

/** A function as the checkout has it. The lines that ran are marked only if its text is the same as in the run. */
export function SourceCode({ answer: { source, place, statements }, ran, pointedAt }: Props) {
  const listed = ran.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(", ") || "none";
  if (!source) {
    const why = evidence ? "An exported page has no source files." : "This function is not in your checkout.";
    return (
      <p class="faint">
        {why} The lines that ran: {listed}.
      </p>
    );
  }
  if (source.changed) {
    return (
      <>
        <p class="notice">
          This function has changed since the run, so no line of today's text is marked. The lines that ran: {listed}.
        </p>
        <Lines source={source} first={source.line} />
      </>
    );
  }

  const known = new Set(statements);
  const hasRun = (line: number) =>
    known.has(line) ? ran.some(([first, last]) => first <= line && line <= last) : undefined;
  return (
    <>
      {source.line !== place.line && (
        <p class="faint">The lines are numbered as in the run. Today the function begins at line {source.line}.</p>
      )}
      <Lines source={source} first={place.line} hasRun={hasRun} pointedAt={pointedAt} />
    </>
  );
}

interface LinesProps {
  source: FunctionSource;
  first: number;
  hasRun?: (statement: number) => boolean | undefined;
  pointedAt?: number;
}

function Lines({ source: { lines }, first, hasRun, pointedAt }: LinesProps) {
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const line = box.current?.querySelector<HTMLElement>("[aria-current]");
    if (line) box.current?.scrollTo(0, line.offsetTop - box.current.clientHeight / 2);
  }, [pointedAt]);

  const indent = /^[ \t]*/.exec(lines[0]?.text ?? "")?.[0] ?? "";
  return (
    <div ref={box} class="code" role="group" aria-label="Source" tabIndex={0} data-scrolls>
      {lines.map(({ text, statement }, index) => {
        const ran = statement === null ? undefined : hasRun?.(first + statement);
        return (
          <div data-ran={ran} aria-current={first + index === pointedAt || undefined}>
            <span
              class="number"
              title={ran === undefined ? undefined : ran ? "This line ran" : "This line did not run"}
            >
              {first + index}
            </span>
            <code>
              <Masked text={text.startsWith(indent) ? text.slice(indent.length) : text} />
            </code>
          </div>
        );
      })}
    </div>
  );
}

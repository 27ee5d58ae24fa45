import type { EventDetail } from "../../../api/answers";
import { ShowMore } from "../../../components/ShowMore";
import { asText, isMapping, type Mapping, mappings } from "../values/json";
import { Block, Fields, Masked } from "../values/Value";

const LONGEST_MESSAGE = 4000;
const RELATIONS = new Map<unknown, string>([
  ["cause", "Caused by"],
  ["context", "While handling"],
  ["member", "In the group"],
]);

/** An exception with its frames, the innermost first, and the exceptions behind it. */
export function Exception({ event: { name, data } }: { event: EventDetail }) {
  return (
    <>
      <Thrown thrown={{ type: name, ...data }} />
      {mappings(data.chain).map((thrown) => (
        <>
          <h3>{RELATIONS.get(thrown.relation) ?? "After"}</h3>
          <Thrown thrown={thrown} />
        </>
      ))}
    </>
  );
}

function Thrown({ thrown }: { thrown: Mapping }) {
  const type = asText(thrown.type);
  const message = asText(thrown.message);
  const stacktrace = asText(thrown.stacktrace);
  const frames = mappings(thrown.frames).toReversed();
  const openFrame = frames.find((frame) => frame.in_app) ?? frames[0];

  return (
    <>
      {(type || message) && (
        <p class="thrown">
          <strong>{type}</strong> <Masked text={message.slice(0, LONGEST_MESSAGE)} />
        </p>
      )}
      <ShowMore items={frames} batch={40}>
        {(frame) => <Frame frame={frame} open={frame === openFrame} />}
      </ShowMore>
      {stacktrace && (
        <details class="nested" open={frames.length === 0}>
          <summary>The stack as text</summary>
          <Block text={stacktrace} />
        </details>
      )}
    </>
  );
}

function Frame({ frame, open }: { frame: Mapping; open: boolean }) {
  const place = [frame.file, frame.line, !frame.source && frame.column].filter(Boolean).map(asText).join(":");
  const name = asText(frame.function);
  const source = asText(frame.source).trim();
  const locals = isMapping(frame.locals) ? frame.locals : {};

  return (
    <details class={frame.in_app ? "frame own" : "frame"} open={open}>
      <summary>
        <bdi>{place || "?"}</bdi>
        {name && [<span class="faint"> in </span>, <bdi>{name}</bdi>]}
        {source && (
          <code class="source">
            <Masked text={source} />
          </code>
        )}
      </summary>
      {Object.keys(locals).length > 0 ? <Fields of={locals} /> : <p class="faint">No locals were recorded.</p>}
    </details>
  );
}

// One event in full. Whatever its kind's view does not show is listed as it was recorded.

import type { FunctionComponent } from "preact";

import type { EventDetail } from "../../../api/answers";
import { FileDiff } from "../values/FileDiff";
import { isMapping, isText } from "../values/json";
import { RowDiff } from "../values/RowDiff";
import { Block, Fields } from "../values/Value";
import { Exception } from "./Exception";

interface Props {
  event: EventDetail;
  project: string | null;
}

interface KindView {
  View: FunctionComponent<Props>;
  /** The fields that the view shows, each with a test for the type that it needs. */
  fields: Record<string, (value: unknown) => boolean>;
}

const TEXT_FIELDS = ["statement", "command", "text", "message", "output", "reasoning"];
const LONGEST_NAME = 300;

const DEFAULT_VIEW: KindView = { View: Texts, fields: Object.fromEntries(TEXT_FIELDS.map((name) => [name, isText])) };
const VIEWS = new Map<string, KindView>([
  [
    "exception",
    {
      View: Exception,
      fields: { type: isText, message: isText, stacktrace: isText, frames: Array.isArray, chain: Array.isArray },
    },
  ],
  [
    "db.row",
    {
      View: RowDiff,
      fields: { table: isText, operation: isText, key: isMapping, before: isMapping, after: isMapping },
    },
  ],
  ["file.edit", { View: FileDiff, fields: { path: isText, change: isText, before: isText, after: isText } }],
]);

export function EventPanel({ event, project }: Props) {
  const { View, fields } = VIEWS.get(event.kind) ?? DEFAULT_VIEW;
  const isShown = (name: string, value: unknown) =>
    Object.hasOwn(fields, name) && (value === null || fields[name]?.(value));
  const rest = Object.entries(event.data).filter(([name, value]) => !isShown(name, value));

  return (
    <>
      {event.rolled_back && <p class="notice">This write was rolled back.</p>}
      <View event={event} project={project} />
      {rest.length > 0 && <Fields of={Object.fromEntries(rest)} />}
      <details class="nested envelope">
        <summary>Ids and times</summary>
        <Fields of={event.envelope} />
      </details>
    </>
  );
}

function Texts({ event: { name, data } }: Props) {
  return (
    <>
      {name && <h2>{name.slice(0, LONGEST_NAME)}</h2>}
      {TEXT_FIELDS.map((field) => {
        const text = data[field];
        return isText(text) && text && [<h3>{field}</h3>, <Block text={text} />];
      })}
    </>
  );
}

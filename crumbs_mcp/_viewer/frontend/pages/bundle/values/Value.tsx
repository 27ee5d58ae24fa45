// Recorded values of any shape. Large ones open on demand.

import "./values.css";

import { useState } from "preact/hooks";

import { MoreButton, ShowMore } from "../../../components/ShowMore";
import { count } from "../../../lib/format";
import { asText, isText } from "./json";

/** What redaction leaves in place of a value. */
const MASK = /(<(?:secret|[a-z_]+:[0-9a-f]{12})>)/;

const LONGEST_INLINE_TEXT = 160;
const LONGEST_BLOCK = 4000;
const INLINE_LIST = { items: 8, characters: 30 };
const MOST_OPEN_FIELDS = 16;
const OPEN_LEVELS = 2;

/** `openLevels` is how many levels of nested lists and objects are shown without a click. */
export function Value({ value, openLevels }: { value: unknown; openLevels: number }) {
  if (isText(value) && value) {
    if (value.length > LONGEST_INLINE_TEXT || value.includes("\n")) return <Block text={value} />;
    return (
      <bdi class="string">
        <Masked text={value} />
      </bdi>
    );
  }
  if (typeof value !== "object" || value === null || Object.keys(value).length === 0) {
    return <span class={value === null ? "literal null" : "literal"}>{JSON.stringify(value)}</span>;
  }
  if (isShortList(value)) {
    return <>[{value.map((item, index) => [index > 0 && ", ", <Value value={item} openLevels={0} />])}]</>;
  }
  if (openLevels > 0 && Object.keys(value).length <= MOST_OPEN_FIELDS) {
    return <Fields of={value} openLevels={openLevels - 1} />;
  }
  return <Collapsed value={value} />;
}

export function Fields({ of: value, openLevels = OPEN_LEVELS }: { of: object; openLevels?: number }) {
  return (
    <dl class="fields">
      <ShowMore items={Object.entries(value)} batch={100}>
        {([name, item]: [string, unknown]) => (
          <div class="field">
            <dt>{name}</dt>
            <dd>
              <Value value={item} openLevels={openLevels} />
            </dd>
          </div>
        )}
      </ShowMore>
    </dl>
  );
}

export function Block({ text }: { text: string }) {
  const [shown, setShown] = useState(LONGEST_BLOCK);
  const left = text.length - shown;
  return (
    <pre class="block">
      <Masked text={text.slice(0, shown)} />
      {left > 0 && <MoreButton label={count(left, "more character")} onClick={() => setShown(Infinity)} />}
    </pre>
  );
}

export function Masked({ text }: { text: string }) {
  const mask = (piece: string) => (
    <span class="mask" title="Masked when it was recorded">
      {piece}
    </span>
  );
  // Splitting on a group puts the matches at the odd places.
  return <>{text.split(MASK).map((piece, index) => (index % 2 === 1 ? mask(piece) : piece))}</>;
}

function Collapsed({ value }: { value: object }) {
  const [opened, setOpened] = useState(false);
  return (
    <details class="nested" onToggle={() => setOpened(true)}>
      <summary>{count(Object.keys(value).length, Array.isArray(value) ? "item" : "field")}</summary>
      {opened && <Fields of={value} openLevels={1} />}
    </details>
  );
}

function isShortList(value: object): value is unknown[] {
  const isShort = (item: unknown) => !(item instanceof Object) && asText(item).length < INLINE_LIST.characters;
  return Array.isArray(value) && value.length <= INLINE_LIST.items && value.every(isShort);
}

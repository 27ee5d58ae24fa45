// A value is recorded in one form, whether it is read or written, and whatever parsers the application has set.

import { parseJson } from "../../core/real";
import { snapshot } from "../../core/snapshot";
import { imageText, MAX_TEXT, type Image } from "../queries";
import type { Column } from "./catalog";

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|(-?\d[\d.eE+-]*)/g;
const ARRAY_PART = /[{}]|"((?:[^"\\]|\\.)*)"|[^,{}]+/gs;
const LONGEST_PARSED = 64_000;

type Decode = (text: string) => unknown;

const asText: Decode = (text) => text;
const asJson: Decode = (text) => (text.length > LONGEST_PARSED ? text : parseJson(text));
const asBytes: Decode = (text) => (text.startsWith("\\x") ? `<${text.length / 2 - 1} bytes>` : "<bytes>");
/** The OIDs of a type and of its array, with the way to read its text. */
const TYPES: [number, number, Decode][] = [
  [16, 1000, (text) => text === "t"],
  [17, 1001, asBytes],
  [20, 1016, asNumber],
  [21, 1005, asNumber],
  [23, 1007, asNumber],
  [25, 1009, asText],
  [114, 199, asJson],
  [700, 1021, asNumber],
  [701, 1022, asNumber],
  [1042, 1014, asText],
  [1043, 1015, asText],
  [1082, 1182, asText],
  [1083, 1183, asTime],
  [1114, 1115, asTime],
  [1184, 1185, asTime],
  [2950, 2951, asText],
  [3802, 3807, asJson],
];
const DECODERS = new Map(
  TYPES.flatMap(([type, array, decode]): [number, Decode][] => [
    [type, decode],
    [array, (text) => asArray(text, decode)],
  ]),
).set(1231, (text) => asArray(text, Number));

/** Returns a row of a result, from the texts that the server sent and the OIDs of their types. */
export function rowOf(texts: (string | null)[], types: number[]): unknown {
  return snapshot(
    texts.map((text, place) => (text === null ? null : (DECODERS.get(types[place] ?? 0) ?? asText)(text))),
  );
}

/** Returns an image, from a row as JSON. */
export function imageOf(json: string, columns: Column[]): Image {
  const quoted = json.replace(STRING_OR_NUMBER, (text, number?: string) => (number ? `"${number}"` : text));
  const digits = parseJson(quoted) as Record<string, string>;
  const types = new Map(columns.map(({ name, type }) => [name, type]));
  const cells = Object.entries(parseJson(json) as Image);
  return Object.fromEntries(cells.map(([name, value]) => [name, cell(value, digits[name] ?? "", types.get(name))]));
}

function cell(value: unknown, digits: string, type = ""): unknown {
  if (typeof value === "number") return type === "numeric" ? digits : asNumber(digits);
  if (typeof value !== "string") return snapshot(value);
  if (type === "bytea" && value.length > MAX_TEXT) return `<${Math.floor(value.length / 2) - 1} or more bytes>`;
  if (type === "bytea") return asBytes(value);
  return type.startsWith("time") && !type.endsWith("]") ? asTime(value) : imageText(value);
}

/** An integer that a double would round keeps its digits, and `NaN` its name. */
function asNumber(text: string): unknown {
  const number = Number(text);
  return Number.isFinite(number) && (Number.isSafeInteger(number) || /[.e]/i.test(text)) ? number : text;
}

function asTime(text: string): string {
  return text
    .replace(/^(\d{4}-\d\d-\d\d) /, "$1T")
    .replace(/(?<=:\d\d\.)\d+/, (digits) => digits.padEnd(6, "0"))
    .replace(/(?<=:\d\d(?:\.\d+)?[+-]\d\d)$/, ":00");
}

function asArray(text: string, decode: Decode): unknown {
  if (!text.startsWith("{") || text.length > LONGEST_PARSED) return text;
  const open: unknown[][] = [[]];
  for (const [part, quoted] of text.matchAll(ARRAY_PART)) {
    if (part === "{") open.push([]);
    else {
      const item =
        part === "}" ? open.pop() : part === "NULL" ? null : decode(quoted?.replace(/\\(.)/gs, "$1") ?? part);
      open.at(-1)?.push(item);
    }
  }
  return open[0]?.[0];
}

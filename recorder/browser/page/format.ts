// A recording's events, as the page sends them and the viewer reads them. They are rrweb's, with two differences that
// make redaction quick and keep it from cutting a deep page: a tree is a list, and a text is an index into `texts`.

export const EVENT = { snapshot: 2, change: 3, meta: 4 } as const;
export const SOURCE = {
  mutation: 0,
  mouseMove: 1,
  mouse: 2,
  scroll: 3,
  resize: 4,
  input: 5,
  touchMove: 6,
  styleRule: 8,
  styleDeclaration: 13,
  adoptedStyles: 15,
} as const;
export const NODE = { document: 0, doctype: 1, element: 2, text: 3, comment: 5 } as const;

/** Stands for an image, whose address is not recorded. Its value is a size, such as `640x480`. */
export const IMAGE_SIZE = "crumbs-size";

/** A value with the name of its field or column, from which redaction can tell what it is. */
export class FieldValue {
  constructor(
    readonly name: string,
    readonly value: string,
  ) {}
}

/** A stylesheet is cut between its rules, so that a mask can spoil only one of them. */
export interface Css {
  css: string[];
}

export type Value = string | number | boolean | null | FieldValue | Css;

/** A tree is the list of its nodes in document order. */
export interface FlatNode {
  type: number;
  id: number;
  rootId?: number;
  /** How many children follow. */
  children?: number;
  tagName?: string;
  pairs?: [name: string, value: Value][];
  textContent?: Value;
  isSVG?: boolean;
  isShadow?: boolean;
  isShadowHost?: boolean;
  isCustom?: boolean;
}

export interface PageEvent {
  type: number;
  timestamp: number;
  data: Record<string, unknown>;
}

export interface Recording {
  /** Every string in here is the index of a text. Timestamps are milliseconds from the start. */
  events: PageEvent[];
  texts: (string | Record<string, string>)[];
}

export function encode(events: PageEvent[]): string {
  const texts: Recording["texts"] = [];
  const indexes = new Map<string, string>();
  const json = JSON.stringify(events, (_, value: unknown) => {
    if (typeof value !== "string" && !(value instanceof FieldValue)) return value;
    const text = typeof value === "string" ? value : { [value.name]: value.value };
    const key = typeof value === "string" ? value : `\0${JSON.stringify(text)}`;
    if (!indexes.has(key)) indexes.set(key, String(texts.push(text) - 1));
    return indexes.get(key);
  });
  return `{"events":${json},"texts":${JSON.stringify(texts)}}`;
}

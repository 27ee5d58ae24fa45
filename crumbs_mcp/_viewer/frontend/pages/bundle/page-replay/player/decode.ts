// Makes rrweb's events of a stored recording. It may come from a stranger, so nothing that names an address gets through:
// a policy does not stop every connection, such as that of `<link rel=preconnect>`.

import {
  EVENT,
  type FlatNode,
  IMAGE_SIZE,
  NODE,
  type PageEvent,
  type Recording,
  SOURCE,
} from "../../../../../../../recorder/browser/page/format";

const CLICK = 2;
/** rrweb takes a timestamp of 0 for none. */
const EPOCH = 1_000_000;
const SOURCES: unknown[] = Object.values(SOURCE);
const REFUSED =
  /^(?:on|rr_(?:src|dataurl|media))|(?:href|src|srcset|srcdoc|action)$|^(?:rel|data|code|poster|ping|background|http-equiv|content|autofocus|sandbox|is|attributename)$/i;

type Tree = Omit<FlatNode, "pairs"> & { childNodes: Tree[]; attributes: Record<string, unknown>; name?: string };

export function decode(json: string): PageEvent[] {
  const { events, texts } = JSON.parse(json) as Recording;
  const resolved = resolve(events, texts) as PageEvent[];
  return resolved.flatMap(({ type, timestamp, data }, at) => {
    const whole = toRrweb(type, data);
    // While a snapshot was being taken there would be nothing to show, so it gets the time at which it began.
    const began = type === EVENT.snapshot ? (resolved[at - 1]?.timestamp ?? timestamp) : timestamp;
    return whole ? { type, timestamp: EPOCH + began, data: whole } : [];
  });
}

export function isClick({ type, data }: PageEvent): boolean {
  return type === EVENT.change && data.source === SOURCE.mouse && data.type === CLICK;
}

/** Puts the texts in the place of their indexes, and joins the rules of each stylesheet. */
function resolve(value: unknown, texts: Recording["texts"]): unknown {
  if (typeof value === "string") {
    const text = texts[Number(value)] ?? "";
    return typeof text === "string" ? text : Object.values(text).join("");
  }
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => resolve(item, texts));
  if ("css" in value) return (resolve(value.css, texts) as string[]).map(withoutMasks).join("");
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, resolve(item, texts)]));
}

/** A mask's brackets are no CSS, and rrweb would give the whole stylesheet up. */
function withoutMasks(css: string): string {
  return css.replace(/<(?:secret|[a-z_]+:[0-9a-f]{12})>/g, "masked");
}

function toRrweb(type: number, data: PageEvent["data"]): PageEvent["data"] | undefined {
  if (type === EVENT.meta) return { href: "", width: data.width, height: data.height };
  if (type === EVENT.snapshot) return { node: toTree(data.nodes as FlatNode[]), initialOffset: data.initialOffset };
  if (type !== EVENT.change || !SOURCES.includes(data.source)) return undefined;
  if (data.source !== SOURCE.mutation) return data;
  const { adds, attributes } = data as { adds: { nodes: FlatNode[] }[]; attributes: FlatNode[] };
  return {
    ...data,
    adds: adds.map(({ nodes, ...place }) => ({ ...place, node: toTree(nodes) })),
    attributes: attributes.map(({ id, pairs }) => ({ id, attributes: toAttributes(pairs) })),
  };
}

function toTree(nodes: FlatNode[]): Tree | undefined {
  const open: Tree[] = [];
  let root: Tree | undefined;
  for (const { type, id, rootId, children, tagName, pairs, textContent = "", ...flags } of nodes) {
    const { isSVG, isShadow, isShadowHost, isCustom } = flags;
    const attributes = toAttributes(pairs);
    const tree: Tree = { type, id, rootId, children, tagName, textContent, attributes, childNodes: [] };
    Object.assign(tree, { isSVG, isShadow, isShadowHost, isCustom }, type === NODE.doctype && { name: "html" });
    const parent = open.at(-1);
    root ??= tree;
    if (parent?.childNodes.push(tree) === parent?.children) open.pop();
    if (children) open.push(tree);
  }
  return root;
}

function toAttributes(pairs: FlatNode["pairs"] = []): Record<string, unknown> {
  const entries = pairs.flatMap(([name, value]): [string, unknown][] => {
    if (name === IMAGE_SIZE) return [["src", blankImage(value)]];
    if (name === "rr_width")
      return [
        [name, value],
        ["data-crumbs-blocked", ""],
      ];
    const isFragment = name.endsWith("href") && typeof value === "string" && /^#[\w-]*$/.test(value);
    return isFragment || !REFUSED.test(name) ? [[name, value]] : [];
  });
  return Object.fromEntries(entries);
}

function blankImage(size: unknown): string {
  const [width = 0, height = 0] = String(size).split("x").map(Number);
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" style="background:#8885"/>`;
  return `data:image/svg+xml,${encodeURIComponent(svg)}`;
}

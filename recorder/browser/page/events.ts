// Turns rrweb's events into masked ones. Only the sorts of event and the fields that are named here get through.

import { record } from "@rrweb/record";

import { maskAttributes, maskValueOf } from "./attributes";
import { maskCss, maskStylesheet } from "./css";
import { EVENT, type FlatNode, NODE, type PageEvent, SOURCE, type Value } from "./format";
import type { Host } from "./host";
import { maskText, parentOf } from "./privacy";

interface Tree extends Omit<FlatNode, "textContent"> {
  childNodes?: Tree[];
  attributes?: Record<string, unknown>;
  textContent?: string;
}

interface Rule {
  rule: string;
  index?: number | number[];
}

/** The fields that rrweb's events can have. Each sort has only some. */
interface Data {
  source: number;
  id: number;
  node: Tree;
  text: string;
  texts: { id: number; value: string | null }[];
  attributes: { id: number; attributes: Record<string, unknown> }[];
  adds?: (Rule & { node: Tree })[];
  styles?: { styleId: number; rules: Rule[] }[];
  replace?: string;
  replaceSync?: string;
  set?: { property: string; value: string | null; priority?: string };
}

/** Their events hold only numbers. */
const POSITIONS: number[] = [SOURCE.mouseMove, SOURCE.mouse, SOURCE.scroll, SOURCE.resize, SOURCE.touchMove];

const CHARACTERS_PER_NODE = 200;

export class EventMasker {
  /** How many nodes and changes have passed, where a long text counts as several. It measures their memory and time. */
  size = 0;

  constructor(private readonly host: Host) {}

  mask({ type, timestamp, data }: PageEvent): PageEvent | undefined {
    this.size++;
    const masked = this.data(type, data);
    return masked && { type, timestamp, data: masked };
  }

  private data(type: number, given: PageEvent["data"]): PageEvent["data"] | undefined {
    const data = given as unknown as Data;
    if (type === EVENT.meta) return { width: given.width, height: given.height };
    if (type === EVENT.snapshot) return { nodes: this.flatten(data.node), initialOffset: given.initialOffset };
    if (type !== EVENT.change) return undefined;
    if (POSITIONS.includes(data.source)) return given;
    const rules = (list?: Rule[]) => list?.map(({ rule, index }) => ({ rule: maskStylesheet(rule), index }));
    switch (data.source) {
      case SOURCE.mutation:
        return { ...given, ...this.mutation(data) };
      case SOURCE.input:
        return { ...given, text: maskValueOf(this.host, data.text, elementOf(data.id)) };
      case SOURCE.styleRule: {
        const [replace, replaceSync] = [data.replace, data.replaceSync].map((css) => css && maskStylesheet(css));
        return { ...given, adds: rules(data.adds), replace, replaceSync };
      }
      case SOURCE.styleDeclaration:
        return { ...given, set: data.set && { ...data.set, value: maskCss(String(data.set.value)) } };
      case SOURCE.adoptedStyles:
        return { ...given, styles: data.styles?.map((sheet) => ({ ...sheet, rules: rules(sheet.rules) })) };
    }
    return undefined;
  }

  private mutation({ adds = [], texts, attributes }: Data) {
    this.size += texts.length + attributes.length;
    return {
      adds: adds.map(({ node, ...place }) => ({ ...place, nodes: this.flatten(node) })),
      texts: texts.map(({ id, value }) => ({ id, value: this.text(id, value ?? "") })),
      attributes: attributes.map(({ id, attributes }) => ({
        id,
        pairs: this.pairs(id, attributes),
      })),
    };
  }

  private flatten(root: Tree): FlatNode[] {
    const trees: Tree[] = [];
    for (const pending = [root]; pending.length > 0;) {
      const tree = pending.pop() as Tree;
      trees.push(tree);
      for (const child of [...(tree.childNodes ?? [])].reverse()) pending.push(child);
    }
    this.size += trees.length;
    // Stylesheets come first, because they say which values of attributes are kept.
    const sheets = new Map(trees.filter((tree) => tree.attributes?._cssText).map((tree) => [tree, this.node(tree)]));
    return trees.map((tree) => sheets.get(tree) ?? this.node(tree));
  }

  private node(tree: Tree): FlatNode {
    const { type, id, rootId, tagName, attributes, isSVG, isShadow, isShadowHost, isCustom } = tree;
    const children = tree.childNodes?.length || undefined;
    const node: FlatNode = { type, id, rootId, children, tagName, isSVG, isShadow, isShadowHost, isCustom };
    if (type === NODE.text) node.textContent = this.text(id, tree.textContent ?? "");
    const given = tagName === "option" ? { ...attributes, value: "" } : attributes;
    const pairs = given ? this.pairs(id, given) : [];
    if (pairs.length > 0) node.pairs = pairs;
    return node;
  }

  private pairs(id: number, attributes: Record<string, unknown>): [string, Value][] {
    const pairs = maskAttributes(this.host, attributes, elementOf(id));
    for (const [, value] of pairs) this.size += typeof value === "string" ? value.length / CHARACTERS_PER_NODE : 0;
    return pairs;
  }

  private text(id: number, text: string): Value {
    this.size += text.length / CHARACTERS_PER_NODE;
    const node = record.mirror.getNode(id);
    const parent = parentOf(node);
    // Comments, and elements that are never shown, can hold markup with its attributes.
    if (node?.nodeType === Node.COMMENT_NODE || /^(?:noscript|script|iframe)$/.test(parent?.localName ?? "")) return "";
    return parent?.localName === "style" ? maskStylesheet(text) : maskText(this.host, text, parent);
  }
}

function elementOf(id: number): Element | undefined {
  return (record.mirror.getNode(id) as Element | null) ?? undefined;
}

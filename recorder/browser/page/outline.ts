// A quick copy of what the page shows, for comparing it before and after an action. It never leaves the page.

import { attempt, matches } from "../guard";

/** Looking at more would be felt as a delay of the click. */
export const MAX_ELEMENTS = 3000;
const MAX_DEPTH = 200;
const SKIPPED = "script, style, noscript, template, [data-crumbs-ignore]";
const ARIA_STATES: Record<string, string> = {
  "aria-disabled": "disabled",
  "aria-checked": "checked",
  "aria-expanded": "expanded",
  "aria-selected": "selected",
  "aria-pressed": "pressed",
  "aria-invalid": "invalid",
  "aria-busy": "busy",
};

export interface Shown {
  element: Element;
  /** Equal for an element and the one that takes its place when the page is drawn anew. */
  key: string;
  classes: string;
  /** Of its own text nodes. */
  text: string;
  /** Undefined unless it is a field. */
  value: string | undefined;
  states: string[];
  children: Shown[];
  /** Whether some of its children were not looked at. */
  isCut: boolean;
}

export class Outline {
  readonly root: Shown;
  /** Of each element that was met, shown or not, the attributes by which a script would show or hide it. */
  readonly looks = new Map<Element, string>();
  readonly hovered = new Set(Array.from(document.querySelectorAll(":hover")));
  private elements = 0;

  constructor() {
    this.root = this.copy(document.body, 0);
  }

  get isWhole(): boolean {
    return this.elements < MAX_ELEMENTS;
  }

  private copy(element: Element, depth: number): Shown {
    this.elements++;
    const classes = element.getAttribute("class") ?? "";
    const name = element.getAttribute("id") ?? element.getAttribute("name") ?? classes.trim().split(/\s/, 1).join();
    const key = `${element.localName} ${name}`;
    const shown: Shown = { element, key, classes, text: "", children: [], isCut: false, ...stateOf(element) };
    if (/^(?:svg|textarea)$/.test(element.localName)) return shown;
    for (const parent of [element.shadowRoot, element]) {
      for (let node = parent?.firstChild; node && !shown.isCut; node = node.nextSibling) {
        if (node.nodeType === Node.TEXT_NODE) shown.text += node.nodeValue ?? "";
        else if (!this.isShown(node)) continue;
        else if (this.isWhole && depth < MAX_DEPTH) shown.children.push(this.copy(node, depth + 1));
        else shown.isCut = true;
      }
    }
    shown.text = shown.text.trim();
    return shown;
  }

  private isShown(node: Node): node is Element {
    if (!(node instanceof Element) || matches(node, SKIPPED)) return false;
    this.looks.set(node, ["class", "style", "hidden"].map((name) => String(node.getAttribute(name))).join());
    return isVisible(node);
  }
}

function isVisible(node: Element): boolean {
  if (node.localName === "option" || attempt(() => node.checkVisibility({ visibilityProperty: true })) !== false) {
    return true;
  }
  return node.firstChild !== null && getComputedStyle(node).display === "contents";
}

function stateOf(element: Element): Pick<Shown, "states" | "value"> {
  const states = element.getAttributeNames().flatMap((name) => {
    if (name === "disabled" || name === "open") return name;
    return (element.getAttribute(name) === "true" && ARIA_STATES[name]) || [];
  });
  const field = /^(?:input|textarea|select)$/.test(element.localName) ? (element as HTMLInputElement) : undefined;
  // A box has its new state already while its click is dispatched.
  // eslint-disable-next-line @typescript-eslint/no-deprecated -- this runs within a listener that is far away
  const isClicked = field && window.event?.type === "click" && window.event.composedPath()[0] === field;
  if (field && /^(?:checkbox|radio)$/.test(field.type) && field.checked !== isClicked) states.push("checked");
  return { states, value: field?.value };
}

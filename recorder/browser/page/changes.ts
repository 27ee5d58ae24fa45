// Says in one line how the page has changed. Elements are named by their selectors, and only unmasked text is quoted.

import { matches } from "../guard";
import type { Host, PageScript } from "./host";
import { MAX_ELEMENTS, Outline, type Shown } from "./outline";
import { isUnmasked } from "./privacy";

const MAX_CHANGES = 5;
const LONGEST_QUOTE = 80;
const LONGEST_NAME = 60;
const LISTS = "ul, ol, tbody, select, [role=list], [role=listbox], [role=rowgroup], [role=menu], [role=feed]";
const ALERTS = "[role=alert], [role=status], [aria-live=assertive]";
const DIALOGS = "dialog, [role=dialog], [role=alertdialog]";
const ALERT_CLASS = /(?:^|[\s_-])(?:alert|error(?:s|list|note)?|toast|warning|success|danger|snackbar)(?:$|[\s_-])/i;

/** The changes that say most come first. */
const enum Rank {
  alert,
  list,
  state,
  presence,
  text,
  class,
}

export const watchPage: PageScript["watchPage"] = (host) => {
  const before = new Outline();
  return () => {
    const after = new Outline();
    const changes = new Changes(host, before, after);
    changes.compare(before.root, after.root);
    const line = changes.line();
    if (before.isWhole && after.isWhole) return line;
    return `${line || "nothing changed"} (in the first ${MAX_ELEMENTS.toLocaleString("en")} elements)`;
  };
};

export const describeAlerts: PageScript["describeAlerts"] = (host) => {
  const outline = new Outline();
  const changes = new Changes(host, outline, outline);
  changes.addAlerts(outline.root);
  return changes.line();
};

class Changes {
  private readonly found: { rank: Rank; words: () => string }[] = [];

  constructor(
    private readonly host: Host,
    private readonly before: Outline,
    private readonly after: Outline,
  ) {}

  line(): string {
    const ranked = this.found.sort((a, b) => a.rank - b.rank);
    const counts = new Map<string, number>();
    for (const text of ranked.map(({ words }) => words())) counts.set(text, (counts.get(text) ?? 0) + 1);
    const shown = [...counts].slice(0, MAX_CHANGES);
    const more = this.found.length - shown.reduce((sum, [, count]) => sum + count, 0);
    const parts = shown.map(([text, count]) => (count > 1 ? `${text} (${count} times)` : text));
    return [...parts, ...(more ? [`${more} more ${more === 1 ? "change" : "changes"}`] : [])].join("; ");
  }

  compare(before: Shown, after: Shown): void {
    if (alertIn(after) && textOf(before) !== textOf(after)) {
      if (textOf(before))
        this.add(Rank.alert, after, (name) => `the alert ${name} changed${this.quote(after, " to ")}`);
      else this.addAlerts(after);
      return;
    }
    this.compareOwn(before, after);
    const { pairs, gone, added } = pairUp(before.children, after.children);
    if (before.isCut || after.isCut) {
      for (const [one, other] of pairs) this.compare(one, other);
    } else if (isList(before, after) && before.children.length !== after.children.length) {
      const [from, to] = [before.children.length, after.children.length];
      this.add(Rank.list, after, (name) => `${name} went from ${from} to ${items(to)}`);
      for (const one of added) this.addAlerts(one);
      // Items that were drawn anew cannot be told apart.
      for (const [one, other] of pairs) if (one.element === other.element) this.compare(one, other);
    } else {
      if (
        pairs.some(([one, other], at) => one.element === other.element && !gone.length && before.children[at] !== one)
      ) {
        this.add(Rank.list, after, (name) => `the order in ${name} changed`);
      }
      const isNotable = (one: Shown) => !this.followsPointer(one);
      for (const one of gone.filter(isNotable))
        this.add(Rank.presence, one, (name) => `${name} disappeared${this.listIn(one)}`);
      for (const one of added.filter(isNotable)) this.addAppeared(one);
      for (const [one, other] of pairs) this.compare(one, other);
    }
  }

  /** Returns whether there was any. */
  addAlerts(shown: Shown): boolean {
    const sort = matches(shown.element, DIALOGS) ? "a dialog" : alertIn(shown) && textOf(shown) && "an alert";
    if (!sort) return shown.children.filter((child) => this.addAlerts(child)).length > 0;
    this.add(Rank.alert, shown, (name) => `${sort} appeared (${name}${this.quote(shown, " ")})`);
    return true;
  }

  private addAppeared(shown: Shown): void {
    if (this.addAlerts(shown)) return;
    this.add(Rank.presence, shown, (name) => `${name} appeared${this.listIn(shown) || this.quote(shown, " with ")}`);
  }

  private compareOwn(before: Shown, after: Shown): void {
    for (const state of onlyIn(after.states, before.states)) {
      this.add(Rank.state, after, (name) => `${name} became ${state}`);
    }
    for (const state of onlyIn(before.states, after.states)) {
      this.add(Rank.state, after, (name) => `${name} is no longer ${state}`);
    }
    // What happens in the field with the focus is the person's typing, unless it was emptied.
    if (before.value !== after.value && !(after.value && matches(after.element, ":focus"))) {
      this.add(Rank.text, after, (name) => `${name} ${after.value ? "got another value" : "was emptied"}`);
    }
    if (before.text !== after.text && !(after.element as HTMLElement).isContentEditable) {
      this.add(Rank.text, after, (name) => `the text of ${name} changed${this.quote(after, " to ")}`);
    }
    if (before.classes === after.classes) return;
    const [had, has] = [before, after].map(({ classes }) => classes.split(/\s+/).filter(Boolean)) as [
      string[],
      string[],
    ];
    const parts = Object.entries({ got: onlyIn(has, had), lost: onlyIn(had, has) })
      .filter(([, names]) => names.length > 0)
      .map(([verb, names]) => `${verb} the class ${this.host.mask(names.slice(0, 3).join(" "), LONGEST_NAME)}`);
    const words = () => `${this.name(after.element, onlyIn(has, had))} ${parts.join(" and ")}`;
    if (parts.length > 0) this.add(Rank.class, after, words);
  }

  private add(rank: Rank, { element }: Shown, words: (name: string) => string): void {
    this.found.push({ rank, words: () => words(this.name(element)) });
  }

  /** An element with no name of its own is placed by the nearest that has one. */
  private name(element: Element, withoutClasses: string[] = []): string {
    const own = onlyIn(this.host.selector(element).split("."), withoutClasses).join(".");
    const named = own === element.localName && element.parentElement?.closest("[id], [class]:not([class=''])");
    return this.host.mask(named ? `${this.host.selector(named)} ${own}` : own, LONGEST_NAME);
  }

  private quote(shown: Shown, lead: string): string {
    const text = this.shownText(shown).replace(/\s+/g, " ").trim();
    if (!/[^* ]/.test(text)) return "";
    // A value that is cut in two could escape redaction, so the text ends before a word, and before a number's groups.
    const whole = this.host.mask(text, 100 * LONGEST_QUOTE);
    const cut =
      whole.length > LONGEST_QUOTE ? `${whole.slice(0, LONGEST_QUOTE).replace(/[\d\s()+-]*\S*$/, "")}…` : whole;
    return `${lead}"${cut}"`;
  }

  private shownText({ element, children }: Shown): string {
    const isQuoted = isUnmasked(this.host, element);
    const parts = Array.from(element.childNodes, (node) => {
      const child = children.find((one) => one.element === node);
      if (child)
        return getComputedStyle(child.element).display === "inline"
          ? this.shownText(child)
          : ` ${this.shownText(child)} `;
      const text = node.nodeType === Node.TEXT_NODE ? (node.nodeValue ?? "") : " ";
      return isQuoted || !text.trim() ? text : " *** ";
    });
    return parts.join("");
  }

  /** Whether a child was shown or hidden only because the pointer came to its parent or left it. */
  private followsPointer({ element }: Shown): boolean {
    const { before, after } = this;
    const parent = element.parentElement;
    if (!parent || before.hovered.has(parent) === after.hovered.has(parent)) return false;
    return [element, parent].every((one) => before.looks.has(one) && before.looks.get(one) === after.looks.get(one));
  }

  private listIn(shown: Shown): string {
    const list = descendants(shown).find((one) => matches(one.element, LISTS) && one.children.length > 0);
    if (!list) return "";
    return ` with ${items(list.children.length)}${list === shown ? "" : ` in ${this.name(list.element)}`}`;
  }
}

/** An element goes with itself, or else with the next one of its key. */
function pairUp(before: Shown[], after: Shown[]) {
  const left = new Map(before.map((one) => [one.element, one]));
  const same = after.map(({ element }) => {
    const one = left.get(element);
    left.delete(element);
    return one;
  });
  const byKey = new Map<string, Shown[]>();
  for (const one of left.values()) byKey.set(one.key, [...(byKey.get(one.key) ?? []), one]);
  const pairs: [Shown, Shown][] = [];
  const added: Shown[] = [];
  for (const [at, other] of after.entries()) {
    const one = same[at] ?? byKey.get(other.key)?.shift();
    if (one) pairs.push([one, other]);
    else added.push(other);
  }
  return { pairs, added, gone: [...byKey.values()].flat() };
}

function isList(before: Shown, after: Shown): boolean {
  const { children } = before.children.length > after.children.length ? before : after;
  const isAlike = children.length > 1 && children.every(({ key, classes }) => classes && key === children[0]?.key);
  return isAlike || matches(after.element, LISTS);
}

/** A class such as `has-error` is often on a whole row or form, which is then no alert. */
function alertIn({ element, classes }: Shown): boolean {
  const hasClass = ALERT_CLASS.test(classes) && !matches(element, "body, a, button, input, select, textarea");
  return matches(element, ALERTS) || (hasClass && !element.querySelector("input, select, textarea"));
}

function descendants(shown: Shown): Shown[] {
  return [shown, ...shown.children.flatMap(descendants)];
}

function textOf(shown: Shown): string {
  return shown.text + shown.children.map(textOf).join("");
}

function onlyIn(some: string[], others: string[]): string[] {
  return some.filter((one) => !others.includes(one));
}

function items(count: number): string {
  return count === 1 ? "1 item" : `${count} items`;
}

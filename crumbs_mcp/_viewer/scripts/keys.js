// The keyboard: what every page does, and the list of it all.

import { h } from "./dom.js";

const HELP = [
  ["j k", "Next and previous row"],
  ["Space", "Play or pause"],
  ["← →", "Step back and on"],
  ["Home End", "The start and the end"],
  ["f F", "Next and previous failure"],
  ["e E", "Next and previous edit"],
  ["+ -", "Faster and slower"],
  ["1 2 3 4 5", "Waterfall, steps, changes, summary, compare"],
  ["i l s", "The event, its lineage, the state"],
  ["x", "Hide or show the findings"],
  ["c", "Copy a link to this moment"],
  ["/", "Search, or filter the events"],
  ["t", "Light or dark"],
  ["?", "This list"],
];

export function helpDialog() {
  const line = ([keys, what]) => [
    h(
      "dt",
      keys.split(" ").map((key) => h("kbd", key)),
    ),
    h("dd", what),
  ];
  const close = h("button", { type: "button", onclick: () => dialog.close() }, "Close");
  const dialog = h("dialog", { "aria-label": "Keys" }, h("h2", "Keys"), h("dl", HELP.map(line)), close);
  return dialog;
}

export function focusItem(by) {
  const items = [...document.querySelectorAll("[data-item]")];
  items[Math.max(0, Math.min(items.length - 1, items.indexOf(document.activeElement) + by))]?.focus();
}

/** `bindings` gives the keys of the moment. An action that returns false leaves the key to the browser. */
export function listen(bindings) {
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || target.closest("dialog")) return;
    if (target.matches("input:not([type=range]), select")) return key === "Escape" && target.blur();
    // Space presses a button that the keyboard reached. After a click, it plays.
    if (key === " " && target.matches("button, summary") && target !== clicked) return;
    if (target.matches(".panel") && /^(Arrow(Up|Down)|Page|Home|End)/.test(key)) return;
    const actions = bindings();
    if (Object.hasOwn(actions, key) && actions[key]() !== false) event.preventDefault();
  });
  let clicked = null;
  document.addEventListener("pointerdown", ({ target }) => (clicked = target.closest("button, summary")));
}

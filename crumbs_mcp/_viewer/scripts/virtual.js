// A list of any length, of which only the rows in sight exist.

import { fill, h } from "./dom.js";

const SPARE = 12;

export function virtualList(label, rowHeight, render, choose) {
  let items = [];
  let chosen = -1;
  const sight = h("div.sight");
  const whole = h("div.whole", sight);
  const node = h("div.virtual", { role: "listbox", tabindex: 0, "aria-label": label, onscroll: draw }, whole);
  new ResizeObserver(reveal).observe(node);

  function row(item, place) {
    const properties = {
      id: `row-${place}`,
      role: "option",
      "aria-selected": String(place === chosen),
      "aria-posinset": place + 1,
      "aria-setsize": items.length,
      style: { height: `${rowHeight}px` },
      onclick: ({ target }) => target.closest("a") || choose(item),
    };
    return h("div.row", properties, render(item));
  }

  function draw() {
    const first = Math.max(0, Math.floor(node.scrollTop / rowHeight) - SPARE);
    const shown = items.slice(first, first + Math.ceil(node.clientHeight / rowHeight) + 2 * SPARE);
    sight.style.top = `${first * rowHeight}px`;
    fill(
      sight,
      shown.map((item, place) => row(item, first + place)),
    );
  }

  function reveal() {
    const top = chosen * rowHeight - node.scrollTop;
    if (chosen >= 0 && (top < 0 || top + rowHeight > node.clientHeight)) {
      node.scrollTop += top - (node.clientHeight - rowHeight) / 2;
    }
    draw();
  }

  return {
    node,
    show(given) {
      items = given;
      whole.style.height = `${items.length * rowHeight}px`;
    },
    mark(item) {
      chosen = items.indexOf(item);
      node.setAttribute("aria-activedescendant", `row-${chosen}`);
      reveal();
    },
    move(by) {
      if (items.length) choose(items[Math.max(0, Math.min(items.length - 1, chosen + by))]);
    },
  };
}

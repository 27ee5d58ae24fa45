// Crumbs' own lines. What stands between « and », or after a gutter, was recorded: a citation in it is no link.

import { h } from "./dom.js";
import { eventHref } from "./route.js";

const GUTTER = /^(\s*[^\s«]*\| )(.*)$/;
const MARKED = /(«[^»]*»?|\[(?:[a-z0-9_-]+:)?e\d+(?:(?:, |\.\.)e\d+)*(?: \+\d+)?\]|\[[0-9a-f]{8,32}\])/;

/** One line, in which citations that name no bundle lead into bundle `id`. */
export function prose(line, id) {
  const gutter = GUTTER.exec(line);
  if (gutter) return [h("span.faint", gutter[1]), h("bdi.recorded", gutter[2])];
  return line.split(MARKED).map((part, place) => {
    if (place % 2 === 0) return part.replaceAll(" -> ", " → ");
    return part.startsWith("«") ? h("bdi.recorded", part.slice(1).replace(/»$/, "")) : citation(part.slice(1, -1), id);
  });
}

export function cite(id, seq, label = `e${seq}`) {
  return h("a.cite", { href: eventHref(id, seq) }, label);
}

function citation(text, id) {
  if (/^[0-9a-f]{8,}$/.test(text)) return cite(text, null, text);
  const [events, other] = text.split(":").reverse();
  return events.split(/(e\d+)/).map((part, place) => {
    if (place % 2 === 0) return h("span.faint", part.replace(",", "").replace("..", " to "));
    return cite(other ?? id, part.slice(1), other && place === 1 ? `${other}:${part}` : part);
  });
}

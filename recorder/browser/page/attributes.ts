// Masks attributes, which rrweb leaves as they are. One that is not known to be harmless loses its value.

import { matches } from "../guard";
import { isSelectedByCss, maskCss, maskStylesheet } from "./css";
import { IMAGE_SIZE, type Value } from "./format";
import type { Host } from "./host";
import { maskField, maskText } from "./privacy";

const words = (text: string) => new Set(text.split(/\s+/));

/** What the layout and the stylesheets depend on. */
const KEPT = words(`class id type role dir lang slot part media width height size rows cols colspan rowspan span align
  valign border cellpadding cellspacing bgcolor color start wrap popover xmlns
  viewbox preserveaspectratio d points x y x1 x2 y1 y2 cx cy r rx ry dx dy offset opacity fill-rule fill-opacity
  stroke-width stroke-linecap stroke-linejoin stroke-dasharray stroke-dashoffset stroke-opacity clip-rule stop-color
  transform text-anchor font-size gradientunits gradienttransform
  rr_width rr_height rr_scrollleft rr_scrolltop rr_open_mode`);
const CSS = words("style fill stroke clip-path mask filter");
/** These are read on the screen, so they are masked and unmasked as text is. */
const TEXTS = words("placeholder alt label");
const BUTTONS = "[type=submit], [type=button], [type=reset]";

export function maskAttributes(
  host: Host,
  attributes: Record<string, unknown>,
  element: Element | undefined,
): [string, Value][] {
  return Object.entries(attributes).flatMap(([name, value]): [string, Value][] => {
    if (name === "src" || name === "srcset") {
      return element?.localName === "img" ? [[IMAGE_SIZE, sizeOf(element as HTMLImageElement)]] : [];
    }
    if (name.startsWith("rr_") && !KEPT.has(name.toLowerCase())) return [];
    // rrweb gives a changed style as an object with the properties that changed.
    const whole = name === "style" && value !== null && typeof value === "object" ? element?.getAttribute(name) : value;
    if (typeof whole === "string") return [[name, maskValue(host, name, whole, element)]];
    return [[name, typeof whole === "number" || typeof whole === "boolean" ? whole : null]];
  });
}

export function sizeOf({ naturalWidth, naturalHeight }: HTMLImageElement): string {
  return `${naturalWidth}x${naturalHeight}`;
}

function maskValue(host: Host, name: string, value: string, element: Element | undefined): Value {
  if (name === "_cssText") return maskStylesheet(value);
  if (KEPT.has(name.toLowerCase())) return value;
  if (CSS.has(name)) return maskCss(value);
  if (TEXTS.has(name) || (name === "value" && matches(element, BUTTONS))) return maskText(host, value, element);
  if (name === "value") return maskValueOf(host, value, element);
  if (name.endsWith("href")) return element?.localName === "use" && /^#[\w-]+$/.test(value) ? value : "#";
  const isState = /^(?:aria|data)-/.test(name) && (value === "true" || value === "false");
  return isState || isSelectedByCss(name, value) ? value : "";
}

/** The replay finds a list's chosen option by its value, so each option gets its position as one. */
export function maskValueOf(host: Host, value: string, element: Element | undefined): Value {
  if (element?.localName === "option") return String((element as HTMLOptionElement).index);
  if (element?.localName === "select") return String((element as HTMLSelectElement).selectedIndex);
  const isField = matches(element, "textarea, input:not([type=hidden], [type=checkbox], [type=radio], [type=file])");
  return isField ? maskField(host, value, element) : "";
}

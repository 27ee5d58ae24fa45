import type { ComponentChildren } from "preact";
import { useLayoutEffect } from "preact/hooks";

import { clamp } from "../lib/numbers";
import { useKeys } from "../lib/useKeys";
import { useTitle } from "../lib/useTitle";
import { currentVisit, restorePlace } from "../lib/visit";

interface Props {
  title: string;
  subtitle?: string;
  toolbar?: ComponentChildren;
  children: ComponentChildren;
}

/** The frame of every page but a bundle's. `j` and `k` move the focus among the links that have `data-item`. */
export function Page({ title, subtitle, toolbar, children }: Props) {
  useTitle(title);
  const visit = currentVisit();
  useLayoutEffect(restorePlace, [visit]);
  useKeys({ j: () => moveFocus(1), k: () => moveFocus(-1) });
  return (
    <div class="page">
      <header>
        <h1>{title}</h1>
        <p class="faint">{subtitle}</p>
      </header>
      {toolbar && <div class="toolbar">{toolbar}</div>}
      {children}
    </div>
  );
}

/** If no row has the focus, it goes to the first that is in sight. */
function moveFocus(by: number): void {
  const items = [...document.querySelectorAll<HTMLElement>("[data-item]")];
  const focused = items.findIndex((item) => item === document.activeElement);
  const inSight = () => items.find((item) => item.getBoundingClientRect().top >= 0);
  (focused < 0 ? inSight() : items[clamp(focused + by, 0, items.length - 1)])?.focus();
}

import "./card.css";

import type { ComponentChildren } from "preact";

import { ago, type Time, timestamp } from "../lib/format";

interface Props {
  class?: string;
  time: Time;
  /** What stands on the right, before the time. */
  about: ComponentChildren;
  children: ComponentChildren;
}

/** A row of the library or of a search. Its link with `data-item` covers the whole row. */
export function Card({ class: variant = "", time, about, children }: Props) {
  return (
    <div class={`card ${variant}`}>
      {children}
      <span class="about">
        {about}
        <time title={timestamp(time)}>{ago(time)}</time>
      </span>
    </div>
  );
}

import type { ComponentChildren } from "preact";

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

/** `clear` is the address of the same page without its filters. */
export function NothingMatches({ what, clear }: { what: string; clear: string }) {
  return (
    <Empty title={`No ${what} matches`}>
      <a href={clear}>Clear the filters</a>
    </Empty>
  );
}

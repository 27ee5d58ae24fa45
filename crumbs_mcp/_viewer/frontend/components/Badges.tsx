import type { ComponentChildren } from "preact";

import { evidence } from "../api/evidence";
import { familyOf } from "../lib/family";
import { href, type Params } from "../lib/route";

export function KindBadge({ kind, status }: { kind: string; status?: string | null }) {
  return (
    <span class="kind" data-family={familyOf(kind, status)}>
      {kind}
    </span>
  );
}

export function StatusBadge({ status }: { status: string | null }) {
  if (!status) return null;
  return (
    <span class="status" data-status={status}>
      {status}
    </span>
  );
}

/** A link to the library under some filters. An exported file has no filters, so there it is plain text. */
export function LibraryLink(props: { filters: Params; class?: string; children: ComponentChildren }) {
  const { filters, ...rest } = props;
  return evidence ? <span {...rest} /> : <a href={href("library", filters)} {...rest} />;
}

export function Tag({ tag, filters }: { tag: string; filters?: Params }) {
  return (
    <LibraryLink class="chip tag" filters={{ ...filters, tag }}>
      {tag}
    </LibraryLink>
  );
}

import { useRef } from "preact/hooks";

import { bundleCount, serverIsDown } from "../api/live";
import { count } from "../lib/format";
import { href } from "../lib/route";

/** Says that the server is gone, or how many runs were recorded since the library was last open. */
export function StoreNews({ inLibrary }: { inLibrary: boolean }) {
  const total = bundleCount.value;
  const seen = useRef(total);
  if (inLibrary || seen.current === undefined || (total ?? 0) < seen.current) seen.current = total;
  const added = (total ?? 0) - (seen.current ?? 0);

  return (
    <span class="news" aria-live="polite">
      {serverIsDown.value ? (
        <span class="kind" data-family="error" title="This page goes on by itself when the server is back.">
          No connection
        </span>
      ) : (
        added > 0 && (
          <a class="kind" href={href("library")}>
            {count(added, "new run")}
          </a>
        )
      )}
    </span>
  );
}

import { refresh } from "../../api/useAnswer";
import { useLiveAnswer } from "../../api/useKeptAnswer";
import type { Bundle } from "./bundle";

/** Offers to read a bundle again once it has grown, or once a later run may have changed what its summary says. */
export function Outdated({ bundle: { id, extent } }: { bundle: Bundle }) {
  const now = useLiveAnswer("extent", { id, operation: extent.operation ?? undefined }).data;
  if (!now) return null;
  const hasGrown = now.events > extent.events;
  if (!hasGrown && now.last_run <= extent.last_run) return null;
  return (
    <p class="notice" role="status">
      {hasGrown ? "This bundle has new events." : "The same operation has run again."}
      <button type="button" onClick={refresh}>
        Update
      </button>
    </p>
  );
}

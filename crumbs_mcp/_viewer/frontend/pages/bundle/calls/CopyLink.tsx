import { IconButton } from "../../../components/IconButton";
import { useCopy } from "../../../lib/useCopy";
import { useKeys } from "../../../lib/useKeys";

/** The calls have no player, which has this button on the other tabs. */
export function CopyLink({ link }: { link: string }) {
  const [status, copy] = useCopy(link);
  useKeys({ c: copy });
  return (
    <>
      <span class="faint copy-status" aria-live="polite">
        {status}
      </span>
      <IconButton icon="link" label="Copy a link to these calls" onClick={copy} />
    </>
  );
}

import type { ComponentChildren } from "preact";
import { useErrorBoundary, useLayoutEffect, useRef } from "preact/hooks";

import { RefusedError, ServerError } from "../api/errors";
import { refresh } from "../api/useAnswer";
import { Text } from "./Text";

export function Problem({ error }: { error: unknown }) {
  const message = error instanceof Error ? error.message : String(error);
  return (
    <p class="notice" role="alert">
      {error instanceof RefusedError ? <Text parts={error.reply.message} /> : message}
      {error instanceof ServerError && (
        <button type="button" onClick={refresh}>
          Try again
        </button>
      )}
    </p>
  );
}

/** Shows an error that rendering the children raised, until `resetOn` changes. */
export function ErrorBoundary({ resetOn, children }: { resetOn: unknown; children: ComponentChildren }) {
  const boundary: [unknown, () => void] = useErrorBoundary();
  const [error, reset] = boundary;
  const previous = useRef(resetOn);

  useLayoutEffect(() => {
    if (error && previous.current !== resetOn) reset();
    previous.current = resetOn;
  });

  return error ? <Problem error={error} /> : <>{children}</>;
}

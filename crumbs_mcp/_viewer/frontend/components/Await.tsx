import type { ComponentChildren, TargetedSubmitEvent } from "preact";

import { saveToken } from "../api/client";
import { TokenError } from "../api/errors";
import { type Loaded, refresh } from "../api/useAnswer";
import { Page } from "./Page";
import { Problem } from "./Problem";

interface Props<T> {
  answer: Loaded<T>;
  children: (data: T) => ComponentChildren;
}

/** Renders an answer, or why there is none. The earlier answer stays, dimmed, while the next is on its way. */
export function Await<T>({ answer: { data, error, pending }, children }: Props<T>) {
  if (data === undefined) return pending ? <Waiting /> : <Problem error={error} />;
  return (
    <div class="answer" aria-busy={pending}>
      {children(data)}
    </div>
  );
}

/** As `Await`, for the answer without which a page cannot be drawn at all. */
export function AwaitPage<T>({ answer: { data, error, pending }, children }: Props<T>) {
  if (pending) return <Waiting />;
  if (data !== undefined) return <>{children(data)}</>;
  if (error instanceof TokenError) return <TokenPage />;
  return (
    <Page title="That cannot be shown">
      <Problem error={error} />
    </Page>
  );
}

function Waiting() {
  return <p class="waiting">Reading…</p>;
}

function TokenPage() {
  function submit(event: TargetedSubmitEvent<HTMLFormElement>) {
    event.preventDefault();
    saveToken(event.currentTarget.querySelector("input")?.value.trim() ?? "");
    refresh();
  }

  return (
    <Page
      title="This server needs its read token"
      subtitle="For a team's server, “crumbs token create” makes one. For another, it is the server's CRUMBS_READ_TOKEN. This tab keeps it until you close it."
    >
      <form class="toolbar" onSubmit={submit}>
        <input type="password" aria-label="Read token" placeholder="Read token" autocomplete="off" autofocus />
        <button class="primary">Open</button>
      </form>
    </Page>
  );
}

import { useRef } from "preact/hooks";

import { evidence } from "../api/evidence";
import { refresh } from "../api/useAnswer";
import { IconButton } from "../components/IconButton";
import { TextField } from "../components/TextField";
import { href, navigate, type Params, type Route } from "../lib/route";
import { useKeys } from "../lib/useKeys";
import { KeysDialog } from "./KeysDialog";
import { StoreNews } from "./StoreNews";
import { toggleTheme } from "./theme";

function menu(): Record<string, string> {
  if (!evidence) return { library: "Library", map: "Map", agents: "Coding runs", drift: "Drift" };
  return evidence.chosen.length > 1 ? { library: "Library" } : {};
}

export function TopBar({ current, home }: { current: Route; home: Route }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const showKeys = () => dialog.current?.showModal();
  useKeys({ t: toggleTheme, "?": showKeys, "/": focusSearch, Escape: leaveField });

  return (
    <header class="top">
      <a class="brand" href={href(home.page, home.params)}>
        <svg viewBox="0 0 16 16" aria-hidden="true">
          <circle cx="2.5" cy="13" r="1.5" />
          <circle cx="6.5" cy="9.5" r="2" />
          <circle cx="12" cy="4.5" r="3.2" />
        </svg>
        Crumbs
      </a>
      <nav aria-label="Pages">
        {Object.entries(menu()).map(([page, title]) =>
          page === current.page ? (
            <a href={href(page)} aria-current="page" onClick={refresh}>
              {title}
            </a>
          ) : (
            <a href={href(page)}>{title}</a>
          ),
        )}
        {!evidence && <StoreNews inLibrary={current.page === "library"} />}
      </nav>
      {evidence ? <span class="faint">Exported evidence. This file loads nothing.</span> : <Search current={current} />}
      <IconButton icon="theme" label="Light or dark" onClick={toggleTheme} />
      <IconButton icon="keys" label="Keys" onClick={showKeys} />
      <KeysDialog dialog={dialog} />
    </header>
  );
}

function Search({ current }: { current: Route }) {
  // A search has all the filters of the library but one.
  const params: Params = ["search", "library"].includes(current.page) ? { ...current.params, findings: "" } : {};

  function search(form: HTMLFormElement) {
    const query = form.querySelector("input")?.value.trim();
    leaveField();
    if (query && query === params.query) refresh();
    else if (query) navigate("search", { ...params, query });
  }

  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        search(event.currentTarget);
      }}
    >
      <TextField
        search
        label="Search all events"
        placeholder="Search: a ticket, an error or an id"
        value={params.query}
      />
    </form>
  );
}

/** A page's own search box comes before the one at the top. */
function focusSearch(): void {
  const boxes = document.querySelectorAll<HTMLInputElement>("input[type=search]");
  [...boxes].at(-1)?.focus();
}

function leaveField(): void {
  document.querySelector<HTMLElement>("input:focus, select:focus")?.blur();
}

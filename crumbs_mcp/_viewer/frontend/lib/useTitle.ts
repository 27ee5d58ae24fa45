import { useLayoutEffect } from "preact/hooks";

import { escapeControls } from "./controlCharacters";

const LONGEST_TITLE = 80;

export function useTitle(title: string): void {
  useLayoutEffect(() => {
    document.title = `${escapeControls(title.slice(0, LONGEST_TITLE))} · Crumbs`;
  }, [title]);
}

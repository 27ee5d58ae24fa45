// Loads crumbs-page.js once the page is shown, so that rrweb costs the first load nothing.

import { report, selector } from "./actions";
import { describeChanges } from "./changes";
import { attempt, later, listen } from "./guard";
import { mask } from "./masking";
import type { Host, PageScript } from "./page/host";
import { keepRecording, noteLimit, storeOnFailure } from "./recordings";
import { settings } from "./settings";

const NOT_LOADED = "the browser did not load crumbs-page.js; the page's Content Security Policy may forbid it";

export function loadPageScript(): void {
  if (settings.replay) storeOnFailure();
  else if (settings.reportLabel === undefined) return;
  if (document.readyState === "loading") listen("DOMContentLoaded", load);
  else load();
}

function load(): void {
  // Unlike a script element, `import` adds nothing to the page and needs no trusted type.
  const loading = import(new URL("crumbs-page.js", settings.scriptUrl).href) as Promise<PageScript>;
  loading.then(
    (script) => later(() => start(script), 0),
    () => attempt(() => settings.replay && noteLimit(NOT_LOADED, true)),
  );
}

function start(script: PageScript): void {
  const host: Host = { unmask: settings.unmask, mask, later, selector };
  const label = settings.reportLabel;
  if (label !== undefined) attempt(() => script.showReportButton(label || "Report a bug", report));
  if (!settings.replay) return;
  attempt(() => describeChanges(script, host));
  keepRecording(script.startRecorder(host, noteLimit));
}

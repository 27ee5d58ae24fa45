// What crumbs.js and crumbs-page.js know of each other. The two are built apart, so they share no module's state.

export interface Host {
  /** The selector of `data-unmask`. */
  unmask: string | undefined;
  /** Takes the values that the person typed out of a text, and cuts it. */
  mask: (text: string, limit: number) => string;
  /** A timer that belongs to no action, and whose errors do not reach the page. */
  later: (work: () => unknown, delayMs: number) => void;
  /** An element in a few words, such as `button#pay`. */
  selector: (element: Element) => string;
}

/** A recording as JSON, or the reason why there is none. */
export type Taken = { json: string; fromMs: number; untilMs: number; lacks?: string } | { reason: string };

export interface Recorder {
  /** The last half minute. `fromMs` and `untilMs` count from `zero`, which is in epoch milliseconds. */
  take: (zero: number) => Taken;
  /** Tries again if the page was too large or too busy. */
  resume: () => void;
}

export interface PageScript {
  /** `onLimit` is told when something cannot be recorded, and whether that is the whole page. */
  startRecorder: (host: Host, onLimit: (reason: string, whole: boolean) => void) => Recorder;
  /** Looks at the page. The function that it returns says what has changed since, or "" if nothing has. */
  watchPage: (host: Host) => () => string;
  /** The alerts and dialogs that the page shows, or "". */
  describeAlerts: (host: Host) => string;
  showReportButton: (label: string, send: (text: string) => string | undefined) => void;
}

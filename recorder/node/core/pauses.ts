// Pauses at each throw, through a session of the inspector that needs no port. A pause takes milliseconds, so their
// rate is limited.

import type { Debugger, Session } from "node:inspector";
import { createRequire } from "node:module";

import { attempt, guarded } from "./guard";
import { cpuUsage, monotonic, setTimeout } from "./real";
import { settings } from "./settings";
import { noteScript } from "./variables";

/** Takes what was thrown, and the frames with the innermost first. */
type Listener = (thrown: unknown, frames: Debugger.CallFrame[]) => void;

const MAX_BURST = 100;
const PAUSES_PER_SECOND = 5;
const REST_MS = 1000;
/** A pause counts once more for each so many frames, which the inspector describes one by one. */
const FRAMES_PER_PAUSE = 50;
/** And once more for each so many microseconds, which it takes to copy very large values. */
const CPU_PER_PAUSE = 20_000;
const RECEIVER = "crumbs.receive";

let session: Session | undefined;
let hasTried = settings.environment.CRUMBS_NODE_LOCALS === "0";
let credit = MAX_BURST;
let creditedAt = 0;
let isIgnoring = false;
let received: unknown[] = [];

/** Only the first call counts. */
export function pauseAtThrows(listener: Listener): void {
  if (hasTried) return;
  hasTried = true;
  if (!process.features.inspector) return;
  const inspector = createRequire(__filename)("node:inspector") as typeof import("node:inspector");
  if (inspector.url()) return; // a person's debugger would stop at each throw too
  Object.defineProperty(process, Symbol.for(RECEIVER), { value: (values: unknown[]) => (received = values) });
  session = new inspector.Session();
  session.connect();
  session.on("Debugger.paused", ({ params: { reason, data, callFrames } }) => {
    if (reason !== "exception" && reason !== "promiseRejection") return;
    const { objectId, value } = data as { objectId?: string; value?: unknown };
    const before = cpuUsage();
    attempt(() => listener(objectId ? objectsOf([objectId])[0] : value, callFrames));
    if (inspector.url()) setPausing("none");
    else spend(1 + Math.floor(callFrames.length / FRAMES_PER_PAUSE + cpuUsage(before).user / CPU_PER_PAUSE));
    session?.post("Debugger.resume");
  });
  session.on("Debugger.scriptParsed", ({ params }) => attempt(() => noteScript(params.url)));
  session.post("Debugger.enable", { maxScriptsCacheSize: 0 });
  // Libraries try many optional packages as they load.
  session.post("Debugger.setBlackboxPatterns", { patterns: ["^node:internal/modules/"] });
  setPausing("all");
}

const setPausing = guarded((state: "all" | "none") => session?.post("Debugger.setPauseOnExceptions", { state }));

function spend(pauses: number): void {
  const time = monotonic();
  credit = Math.min(MAX_BURST, credit + ((time - creditedAt) / 1000) * PAUSES_PER_SECOND) - pauses;
  creditedAt = time;
  if (credit >= 1) return;
  setPausing("none");
  setTimeout(setPausing, REST_MS * (1 - credit / PAUSES_PER_SECOND), "all").unref();
}

/** Has throws pass without a pause, or ends that. It is for those of the recorder, which would use up the rate. */
export function ignoreThrows(skip: boolean): void {
  if (skip !== isIgnoring) session?.post("Debugger.setSkipAllPauses", { skip });
  isIgnoring = skip;
}

export function withoutPauses(work: () => void): void {
  const before = isIgnoring;
  ignoreThrows(true);
  try {
    work();
  } finally {
    ignoreThrows(before);
  }
}

/** During a pause, the objects behind the inspector's ids. It gives none for a `vm` context that has no `process`. */
export function objectsOf(ids: (string | undefined)[]): unknown[] {
  session?.post("Runtime.callFunctionOn", {
    objectId: ids[0],
    functionDeclaration: `function (...values) { globalThis.process?.[Symbol.for("${RECEIVER}")]?.(values); }`,
    arguments: ids.map((objectId) => ({ objectId })),
    silent: true,
  });
  const values = received;
  received = [];
  return values;
}

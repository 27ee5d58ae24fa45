// Tells which of the project's blocks have run, from V8's own counters. No code is rewritten.
//
// A thread has one set of counters, and reading resets it. So nothing is counted while the project's coverage uses them.

import type Inspector from "node:inspector";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import type V8 from "node:v8";

import { locate } from "../core/frames";
import { attempt, guarded } from "../core/guard";
import { patch } from "../core/patch";
import { withoutPauses } from "../core/pauses";
import { readFileSync } from "../core/real";
import { settings } from "../core/settings";
import type * as Code from "./code/main";

export type Executed = Map<Code.CodeFunction, Code.FunctionRun>;
type ParsedScript = Inspector.Debugger.ScriptParsedEventDataType;

const MAX_SOURCE = 1_000_000;
const MAX_HEAP_GROWTH = 100 * 2 ** 20;
const TEST_FILE = /(?:^|\/)(?:__tests__|__mocks__)\/|\.(?:test|spec)\.[cm]?[jt]sx?$/;

const load = createRequire(__filename);
const scripts = new Map<string, ParsedScript>();
/** By a hash of the script, since Jest compiles a file again for each test file. */
const mapped = new Map<string, Code.MappedScript | undefined>();
let session: Inspector.Session | undefined;
let code: typeof Code | undefined;
let findMap: ((file: string) => string | undefined) | undefined;
let heapAtStart = 0;
let isInUse =
  Boolean(settings.environment.NODE_V8_COVERAGE) || process.execArgv.includes("--experimental-test-coverage");

/** For a runner that keeps the source maps apart from the code. */
export function setMapFinder(finder: typeof findMap): void {
  findMap = finder;
}

/** Whether the project's own coverage is why nothing is counted. */
export function isUsedByProject(): boolean {
  return settings.traceCode && isInUse;
}

/** Call it before a test runner can start a coverage of its own. */
export const watchOtherSessions = guarded((): void => {
  if (!settings.traceCode || !process.features.inspector) return;
  patch((load("node:inspector") as typeof Inspector).Session.prototype, "post", (original) => {
    return function (this: unknown, ...args: unknown[]) {
      if (args[0] === "Profiler.startPreciseCoverage" && this !== session) {
        isInUse = true;
        stopCounting();
      }
      return original.apply(this, args);
    };
  });
});

/** V8 counts the blocks of a function only if that is first called after this. */
export const startCounting = guarded((): void => {
  if (session || isInUse || !settings.traceCode || !process.features.inspector) return;
  watchOtherSessions();
  code ??= load("./code.cjs") as typeof Code;
  session = new (load("node:inspector") as typeof Inspector).Session();
  heapAtStart = heapUsed();
  session.connect();
  session.on("Debugger.scriptParsed", guarded(noteScript));
  post("Debugger.enable");
  post("Debugger.setSkipAllPauses", { skip: true });
  post("Profiler.enable");
  post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
});

/** While V8 counts, it keeps the context of every finished test file. Stopping frees them, but starting again is slow. */
export function freeContexts(): void {
  if (session && heapUsed() - heapAtStart > MAX_HEAP_GROWTH) stopCounting();
}

function heapUsed(): number {
  return (load("node:v8") as typeof V8).getHeapStatistics().used_heap_size;
}

const stopCounting = guarded((): void => {
  session?.disconnect();
  session = undefined;
  scripts.clear();
});

/** Resets the counters, and adds what ran since the last call to each of `targets`. */
export const collect = guarded((targets: Executed[]): void => {
  const taken = post("Profiler.takePreciseCoverage") as Inspector.Profiler.TakePreciseCoverageReturnType | undefined;
  for (const { scriptId, functions } of targets.length ? (taken?.result ?? []) : []) {
    const script = scripts.get(scriptId);
    if (!script) continue;
    const key = script.url + script.hash;
    if (!mapped.has(key)) withoutPauses(() => mapped.set(key, mapScript(script)));
    for (const [one, run] of mapped.get(key)?.runs(functions) ?? []) {
      for (const target of targets) addRun(target, one, run);
    }
  }
});

export function addRun(target: Executed, one: Code.CodeFunction, { count, bits }: Code.FunctionRun): void {
  const before = target.get(one);
  target.set(one, { count: count + (before?.count ?? 0), bits: bits | (before?.bits ?? 0n) });
}

function noteScript({ params }: Inspector.InspectorNotification<ParsedScript>): void {
  // tsx loads some files under a URL that holds their code.
  if (params.url.startsWith("data:") ? params.sourceMapURL : isRecorded(params.url))
    scripts.set(params.scriptId, params);
}

function isRecorded(url: string): boolean {
  const { inApp, absolute, file } = locate(url);
  return inApp && absolute !== undefined && !absolute.startsWith(__dirname) && !TEST_FILE.test(file);
}

function mapScript({ scriptId, url, sourceMapURL, startLine, startColumn }: ParsedScript) {
  return attempt(() => {
    const text = (post("Debugger.getScriptSource", { scriptId }) as { scriptSource: string }).scriptSource;
    const sourceMap = readSourceMap(sourceMapURL, url);
    try {
      return code && new code.MappedScript({ url, text, startLine, startColumn, sourceMap }, findSource);
    } catch (error) {
      if (sourceMap) return undefined; // the map is broken
      throw error;
    }
  });
}

function readSourceMap(reference: string | undefined, scriptUrl: string): Code.Script["sourceMap"] {
  const file = locate(scriptUrl).absolute ?? "/";
  const [url, kept] = [pathToFileURL(file).href, findMap?.(file)];
  if (kept) return { url, text: kept };
  if (!reference) return undefined;
  const inline = /^data:[^,]*;base64,/.exec(reference);
  if (inline) return { url, text: Buffer.from(reference.slice(inline[0].length), "base64").toString() };
  const beside = URL.canParse(reference, url) ? new URL(reference, url) : undefined;
  const text = beside && read(beside);
  return beside && text ? { url: beside.href, text } : undefined;
}

const findSource: Code.FindSource = (url) => {
  const { file, absolute } = locate(url);
  const text = absolute && isRecorded(url) ? read(absolute) : undefined;
  return text && text.length <= MAX_SOURCE ? { file, text: text.replace(/^\ufeff/, "") } : undefined;
};

function read(file: string | URL): string | undefined {
  try {
    return readFileSync(file, "utf8");
  } catch {
    return undefined;
  }
}

/** A session in the same thread answers at once. */
function post(method: string, params?: object): unknown {
  let reply: unknown;
  session?.post(method, params, (_, result) => (reply = result));
  return reply;
}

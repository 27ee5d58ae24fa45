// Which code is the application's own, and where on the stack it is.

import path from "node:path";
import { fileURLToPath } from "node:url";
import { isMainThread } from "node:worker_threads";

import { existsSync, stringify } from "./real";
import { builtScript } from "./scripts";
import { settings } from "./settings";

export interface Place {
  /** Relative to the project for a file within it, and to `node_modules` for an installed one. */
  file: string;
  inApp: boolean;
  /** Where the file is on the disk, if it is there. */
  absolute?: string;
}

export interface StackFrame {
  filename: string;
  line: number;
  column: number;
  function: string;
}

/** The recorder's path, and the name that it gives itself so that no coverage report lists it. Stacks have either. */
export const OWN_NAMES = [__filename, "node:internal/crumbs/recorder.cjs"];

const INSTALLED = "/node_modules/";
const FOREIGN = /(?:^|\/)(?:vendor|vendored|vendor-chunks|node_modules_[^/]*|third_party|\.yarn|\.pnp\.c?js)(?:\/|$)/;
const FRAME = /^\s+at (?:async )?(?:(.*?) \((.*):(\d+):(\d+)\)|(.*):(\d+):(\d+))$/;
const CALLER_DEPTH = 60;
const MAX_BUILT_CALLERS = 12;
const MAX_REMEMBERED = 10_000;
const RealError = Error;

const places = new Map<string, Place>();
const callers = new Map<string, StackFrame | undefined>();

/** Whether this thread runs a program of the project, and not a tool such as npm or a test runner. */
export const isOwnProgram = isMainThread && isOwnScript(process.argv[1]);

function isOwnScript(script: string | undefined): boolean {
  if (!script || !path.isAbsolute(script)) return false;
  return locate(script).inApp && [settings.root, settings.folder].some((top) => script.startsWith(top));
}

/** Takes a path or a URL, as a stack has it. */
export function locate(filename: string): Place {
  return remembered(places, filename, () => findPlace(filename));
}

function remembered<Value>(known: Map<string, Value>, key: string, find: () => Value): Value {
  if (!known.has(key)) {
    if (known.size >= MAX_REMEMBERED) known.clear();
    known.set(key, find());
  }
  return known.get(key) as Value;
}

function findPlace(filename: string): Place {
  const absolute = filename.startsWith("file:///") ? fileURLToPath(filename) : filename;
  if (!path.isAbsolute(absolute)) return { file: filename, inApp: filename === "[eval]" || filename === "[stdin]" };
  const at = absolute.lastIndexOf(INSTALLED);
  const inside = path.join(settings.root, "/");
  const file =
    at >= 0 ? absolute.slice(at + INSTALLED.length) : absolute.slice(absolute.startsWith(inside) ? inside.length : 0);
  const isOwn =
    isNamed(file, settings.inAppInclude, at < 0) || (at < 0 && !FOREIGN.test(file) && !isPrismaRuntime(absolute));
  return { file, absolute, inApp: isOwn && !isRecorder(absolute) && !isNamed(file, settings.inAppExclude, true) };
}

/** `prisma generate` may copy its runtime into the project, beside a copy of the schema. */
function isPrismaRuntime(file: string): boolean {
  return /\/runtime\/(?:client|library)\.m?js$/.test(file) && existsSync(path.join(file, "../../schema.prisma"));
}

/** Whether a file is, or lies in, one of some packages or folders. */
function isNamed(file: string, names: string[], anywhere: boolean): boolean {
  return names.some((name) => {
    const at = `/${file}/`.indexOf(`/${name.replace(/^\.?\/|\/$/g, "")}/`);
    return at === 0 || (anywhere && at > 0);
  });
}

/** Whether a frame is one of the recorder's wrappers, which no recorded stack shows. */
export function isRecorder(filename: string): boolean {
  return OWN_NAMES.includes(filename);
}

/** The frames in the text of a stack, the innermost first. */
export function parseStack(stack: string): StackFrame[] {
  return stack.split("\n").flatMap((text) => {
    const match = text.length < 2000 ? FRAME.exec(text) : null;
    if (!match) return [];
    const [place = "", line, column] = match[2] === undefined ? match.slice(5) : match.slice(2);
    const filename = place.includes("eval at ") ? "<eval>" : place;
    if (isRecorder(filename)) return [];
    return { filename, line: Number(line), column: Number(column), function: match[1] ?? "<anonymous>" };
  });
}

/**
 * The application's innermost line on the current stack, as `path:line`. `isWrapper` passes over some if it can.
 * For a built file, a second line has the frames from which the helper chooses, since a bundle also holds libraries.
 */
export function caller(depth = CALLER_DEPTH, isWrapper?: (frame: StackFrame) => boolean): string | undefined {
  const sites = captureStack(depth, (_, found) => found) as NodeJS.CallSite[] | undefined;
  if (!Array.isArray(sites)) return undefined;
  let [chosen, passed]: [StackFrame | undefined, number] = [undefined, 0];
  for (const site of sites) {
    if (!isOwnSite(site)) continue;
    // Only the text of a stack has passed through the source maps of tsx or a test runner, and it is slow to make.
    const frame = remembered(
      callers,
      [site.getFileName(), site.getLineNumber(), site.getColumnNumber()].join(":"),
      () => {
        const text = captureStack(depth + 3);
        return parseStack(typeof text === "string" ? text : "").filter((each) => locate(each.filename).inApp)[passed];
      },
    );
    chosen = frame ?? chosen;
    if (!frame || !isWrapper?.(frame)) break;
    passed++;
  }
  if (!chosen) return undefined;
  const { file, absolute } = locate(chosen.filename);
  const outward = builtScript(absolute) ? unmappedFrom(chosen, sites.filter(isOwnSite)) : [];
  return `${file}:${chosen.line}${outward.length ? `\n${stringify(outward)}` : ""}`;
}

function isOwnSite(site: NodeJS.CallSite): boolean {
  return locate(site.getFileName() ?? "").inApp;
}

/** The sites from a frame outward. There are none if the frame has passed through a source map already. */
function unmappedFrom(frame: StackFrame, sites: NodeJS.CallSite[]): object[] {
  const at = sites.findIndex((site) => site.getLineNumber() === frame.line && site.getColumnNumber() === frame.column);
  return (at < 0 ? [] : sites.slice(at, at + MAX_BUILT_CALLERS)).map((site) => {
    const { file, absolute } = locate(site.getFileName() ?? "");
    return { file, line: site.getLineNumber(), column: site.getColumnNumber(), script: builtScript(absolute, site) };
  });
}

/** The current stack, if the application is on it. Each frame is as a stack's text has it, and as V8 knows it. */
export function stackHere(depth: number): { frame: StackFrame; site: NodeJS.CallSite }[] {
  const sites = captureStack(depth, (_, found) => found) as NodeJS.CallSite[] | undefined;
  if (!Array.isArray(sites) || !sites.some(isOwnSite)) return [];
  for (const site of sites.filter(isOwnSite)) builtScript(locate(site.getFileName() ?? "").absolute, site);
  const text = captureStack(depth);
  const lines = typeof text === "string" ? text.split("\n").slice(1) : [];
  if (lines.length !== sites.length) return [];
  return sites.flatMap((site, index) => parseStack(lines[index] ?? "").map((frame) => ({ frame, site })));
}

function captureStack(depth: number, prepare?: (error: Error, sites: NodeJS.CallSite[]) => unknown): unknown {
  const { stackTraceLimit } = RealError;
  const before = Object.getOwnPropertyDescriptor(RealError, "prepareStackTrace");
  const holder: { stack?: unknown } = {};
  try {
    Reflect.set(RealError, "stackTraceLimit", depth);
    if (prepare) Reflect.defineProperty(RealError, "prepareStackTrace", { value: prepare, configurable: true });
    RealError.captureStackTrace(holder, captureStack);
    return holder.stack;
  } finally {
    Reflect.set(RealError, "stackTraceLimit", stackTraceLimit);
    if (before) Reflect.defineProperty(RealError, "prepareStackTrace", before);
    else Reflect.deleteProperty(RealError, "prepareStackTrace");
  }
}

// Uncaught errors and rejections, `console.error`, and images or scripts that fail to load.

import { currentAction } from "./causes";
import { attempt, intercept, listen } from "./guard";
import { LIMITS, mask } from "./masking";
import { background, record } from "./transport";

const PREVIEW_DEPTH = 2;
const PREVIEW_KEYS = 10;
const MAX_SCRIPTS = 20;

interface Thrown {
  name: string;
  message?: string;
  stack?: string;
}

export function recordErrors(): void {
  listen("error", (event) => {
    if (event.target === window) recordException(uncaught(event), false);
    else recordFailedLoad(event.target as { src?: string; href?: string });
  });
  listen("unhandledrejection", (event) => {
    const reason: unknown = event.reason;
    recordException(reason instanceof Error ? reason : { name: "UnhandledRejection", message: preview(reason) }, false);
  });
  intercept(console, "error", (proceed, args) => {
    attempt(() => {
      const error = args.find((value) => value instanceof Error);
      if (error) recordException(error, true);
      recordLog("error", args.map((value) => preview(value)).join(" "), error?.name);
    });
    return proceed(args);
  });
}

/** A short text for any value. It calls none of an object's getters. */
export function preview(value: unknown, depth = PREVIEW_DEPTH): string | undefined {
  return attempt(() => {
    if (value instanceof Error) return `${value.name}: ${value.message}`;
    if (typeof value === "function") return "function";
    if (typeof value !== "object" || value === null) return String(value);
    const keys = depth > 0 ? Object.keys(value).slice(0, PREVIEW_KEYS) : [];
    const field = (key: string) => String(preview(Object.getOwnPropertyDescriptor(value, key)?.value, depth - 1));
    return `{${keys.map((key) => `${key}: ${field(key)}`).join(", ")}}`;
  });
}

/** Where what was thrown has no stack, the event still says from which line it came. */
function uncaught({ error, message, filename, lineno, colno }: ErrorEvent): Thrown {
  const place = filename && `\nat ${filename}:${lineno}:${colno}`;
  if (error instanceof Error) return { name: error.name, message: error.message, stack: error.stack || place };
  return { name: "Error", message, stack: place };
}

function recordException({ name, message, stack }: Thrown, handled: boolean): void {
  const type = mask(name, LIMITS.name);
  const data = {
    type,
    message: mask(message, LIMITS.text),
    stacktrace: stack && mask(stack, LIMITS.stack),
    handled,
    scripts: attempt(() => scriptsIn(stack ?? "")),
    page_age_ms: performance.now(),
  };
  record(currentAction() ?? background, { kind: "exception", name: type, data, status: "error" });
}

/** The size of each script in a stack and when it came, by which Crumbs tells the build that ran from a later one. */
function scriptsIn(stack: string): object[] {
  return (performance.getEntriesByType("resource") as PerformanceResourceTiming[])
    .filter(({ name }) => stack.includes(`${name}:`))
    .slice(0, MAX_SCRIPTS)
    .map(({ name, decodedBodySize, responseEnd }) => ({
      url: mask(name.split("?")[0], LIMITS.text),
      size: decodedBodySize,
      age_ms: performance.now() - responseEnd,
    }));
}

function recordFailedLoad({ src, href }: { src?: string; href?: string }): void {
  const url = src || href;
  if (url) recordLog("warning", `Failed to load ${url}`);
}

function recordLog(level: "warning" | "error", message: string, exception?: string): void {
  const data = { level, message: mask(message, LIMITS.text), exception };
  record(currentAction() ?? background, { kind: "log", name: "console", data });
}

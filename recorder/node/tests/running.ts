// The bundle of one test, whichever runner runs it.

import path from "node:path";
import { stripVTControlCharacters } from "node:util";

import { locate } from "../core/frames";
import { newBundleId, processBundle } from "../core/ids";
import { monotonic } from "../core/real";
import { settings } from "../core/settings";
import { plainText } from "../core/snapshot";
import { emit, fallbacks, Span } from "../core/spans";
import { errorText, recordException } from "../errors/exceptions";
import { addRun, collect, type Executed, isUsedByProject } from "./coverage";
import { addDigest, addTrace } from "./trace";

export interface TestName {
  runner: "jest" | "node:test" | "vitest";
  file: string;
  /** The titles of its suites, and its own. */
  titles: string[];
}

const MAX_REPORTED = 5;

const running = new Set<RunningTest>();
/** The suite whose test ended last, if no other code can have run since. */
let lastSuite: unknown;

/** Work that has lost its context, as in a server that a hook has started, belongs to the test if only one runs. */
export function install(): void {
  fallbacks.push(() => {
    if (running.size === 0) return undefined;
    const [only, other] = innermost();
    return other ? undefined : only?.span;
  });
}

function innermost(): RunningTest[] {
  const parents = new Set(Array.from(running, (test) => test.parent));
  return [...running].filter((test) => !parents.has(test));
}

/** V8 counts for the whole thread, so tests that run at the same time share what ran in that time. */
function collectForRunning(): void {
  collect(innermost().map((test) => test.executed));
}

/** From a test's first hook to its last. */
export class RunningTest {
  readonly span: Span;
  readonly executed: Executed = new Map();
  private suite: unknown;
  private failure: unknown;

  constructor(
    private readonly name: TestName,
    readonly parent?: RunningTest,
  ) {
    const { runner, titles } = name;
    const { file } = locate(name.file);
    const directory = path.relative(settings.root, settings.folder) || ".";
    const data = { runner, file, titles: titles.map((title) => plainText(title)), directory };
    const fullName = titles.length ? `${file}::${titles.join(" > ")}` : file;
    const links = parent && [{ cid: parent.span.cid, id: parent.span.id }];
    this.span = new Span("test", plainText(fullName), data, { cid: newBundleId(), links });
  }

  /** Begins an attempt. A subtest starts with the code that its parent has run. */
  start(suite: unknown): this {
    if (running.size || suite !== lastSuite) collectForRunning();
    this.suite = suite;
    this.executed.clear();
    this.parent?.executed.forEach((run, one) => addRun(this.executed, one, run));
    running.add(this);
    return this;
  }

  /** Ends an attempt. */
  stop(): void {
    if (!running.has(this)) return;
    collectForRunning();
    running.delete(this);
    lastSuite = this.suite;
  }

  noteBodyStart(): void {
    this.span.data.body_from_ms = monotonic() - this.span.began;
    delete this.span.data.body_until_ms;
  }

  noteBodyEnd(): void {
    this.span.data.body_until_ms ??= monotonic() - this.span.began;
  }

  /** An attempt has failed, and another follows. */
  noteRetry(error: unknown): void {
    recordException(error, true, this.span);
    ((this.span.data.retries ??= []) as string[]).push(errorText(error));
  }

  pass(): void {
    this.finish("passed");
  }

  skip(reason: string | undefined): void {
    this.finish("skipped", reason);
  }

  /** The outcome is `error` if a hook or the loading of the file failed. Returns a sentence for the runner's report. */
  fail(errors: unknown[], outcome: "failed" | "error" = "failed"): string {
    for (const error of errors.slice(0, MAX_REPORTED)) recordException(error, false, this.span);
    [this.failure] = errors;
    this.finish(outcome, errors.length ? errorText(this.failure) : undefined);
    const { cid, id, event } = this.span;
    const data = { level: "info", message: `FAILED ${event.name}: see bundle ${cid.slice(0, 8)}` };
    emit("log", this.name.runner, data, { cid: processBundle(), within: null, links: [{ cid, id }] });
    const note = isUsedByProject() ? " (for suspects, run it without coverage)" : "";
    return `What this test did: crumbs summary ${cid.slice(0, 8)}${note}`;
  }

  /** It has failed only because its subtests did, so its own code is no evidence. */
  failBySubtests(message: string): void {
    this.stop();
    this.executed.clear();
    this.finish("failed", message);
  }

  private finish(outcome: string, message?: string): void {
    const { span, executed } = this;
    const hasFailed = outcome === "failed" || outcome === "error";
    span.stopClock();
    this.stop();
    Object.assign(span.data, { outcome, message: message && plainText(message) });
    if (executed.size) addDigest(span, executed);
    if (executed.size && hasFailed) addTrace(span, executed, this.failure);
    span.finish(hasFailed ? "error" : "ok");
  }
}

/** Records a suite or a file that failed outside its tests, with the code that ran since the last of them. */
export function failOutsideTests(name: TestName, errors: unknown[]): string {
  const test = new RunningTest(name);
  if (running.size === 0) collect([test.executed]);
  return test.fail(errors, "error");
}

/** An error from the parts that a runner has kept of one, without the terminal's colours. */
export function plainError(name: string, message: string, stack: string | undefined, fields?: object): Error {
  const error = new Error(stripVTControlCharacters(message));
  const frames = stripVTControlCharacters(stack ?? "").replace(error.message, "");
  return Object.assign(error, fields, { name, stack: frames });
}

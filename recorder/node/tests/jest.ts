// Jest. Its runner, jest-circus, tells the environment of each test file what happens.

import { locate } from "../core/frames";
import { attempt, guarded } from "../core/guard";
import { type AnyFunction, disguised, onLoad } from "../core/patch";
import { isObject, stored } from "../core/snapshot";
import { enter } from "../core/spans";
import { isError } from "../errors/exceptions";
import { copyThrows } from "../errors/throws";
import { handOver } from "../transport/sender";
import { freeContexts, startCounting, watchOtherSessions } from "./coverage";
import { shareWith } from "./jest-sandbox";
import { hidePromiseSymbols } from "./promises";
import { failOutsideTests, plainError, RunningTest, type TestName } from "./running";
import { onGet } from "./watch";

interface Entry {
  name: string;
  parent?: Entry;
}

interface Test extends Entry {
  mode?: string;
  errors: unknown[];
  invocations: number;
}

interface CircusEvent {
  name: string;
  test?: Test;
}

interface State {
  testNamePattern: RegExp | null;
  unhandledErrors: unknown[];
}

interface Environment {
  global: Record<symbol, unknown> & { process?: object; Promise?: PromiseConstructor };
  handleTestEvent?: (event: CircusEvent, state: State) => unknown;
}

interface FileResult {
  failureMessage?: string;
}

interface Attempt {
  test: RunningTest;
  /** As they were thrown. Jest replaces some by their text when the test is done. */
  errors: unknown[];
  hasFailedInHook: boolean;
}

const RETRY_TIMES = Symbol.for("RETRY_TIMES");

export function install(): void {
  onLoad("jest-runner/build/index.js", watchOtherSessions);
  onLoad("jest-runner/build/testWorker.js", watchOtherSessions);
  onLoad("jest-circus/build/runner.js", (exports: { default: AnyFunction }) => {
    return { __esModule: true, default: recording(exports.default) };
  });
  // This is the file up to Jest 29. Jest 30 has an `AsyncLocalStorage` of its own, so its promises have symbols anyway.
  onLoad("jest-circus/runner.js", (runFile: AnyFunction) => recording(runFile, { hidesSymbols: true }));
}

/** Wraps the function that runs one test file. An `await` here would show in the stacks that Jest prints. */
function recording(runFile: AnyFunction, { hidesSymbols = false } = {}): AnyFunction {
  return disguised(function (this: unknown, ...args: unknown[]) {
    if (hidesSymbols) attempt(() => [globalThis, (args[2] as Environment).global].map(hidePromiseSymbols));
    const file = attempt(() => new TestFile(args[2] as Environment, args[4] as string));
    const running = Promise.resolve(args).then(Reflect.apply.bind(undefined, runFile, this)) as Promise<FileResult>;
    const end = guarded((result: FileResult | undefined, error?: unknown) => {
      if (result) file?.addToReport(result);
      else if (file) process.stderr.write(`${file.failOutsideTests([error])}\n`);
      freeContexts();
      handOver(); // an idle worker may be killed
    });
    running.then(end, (error: unknown) => end(undefined, error));
    return running;
  }, runFile);
}

class TestFile {
  private readonly attempts = new Map<Test, Attempt>();
  private readonly report: string[] = [];

  constructor(
    private readonly environment: Environment,
    private readonly path: string,
  ) {
    const own = environment.handleTestEvent;
    const note = guarded((event: CircusEvent, state: State) => this.note(event, state));
    environment.handleTestEvent = (event, state) => {
      note(event, state);
      return own?.call(environment, event, state);
    };
    startCounting();
  }

  addToReport(result: FileResult): void {
    if (result.failureMessage && this.report.length) result.failureMessage += `\n${this.report.join("\n")}\n`;
  }

  failOutsideTests(errors: unknown[]): string {
    return `  ${locate(this.path).file}\n    ${failOutsideTests(this.nameOf(), errors.map(thrown))}`;
  }

  private note({ name, test }: CircusEvent, state: State): void {
    if (name === "run_finish") {
      this.attempts.forEach((last, waiting) => this.finish(waiting, last));
      if (state.unhandledErrors.length) this.report.push(this.failOutsideTests(state.unhandledErrors));
    }
    if (!test) return;
    if (name === "test_start") return this.begin(test, state);
    const last = this.attempts.get(test);
    if (!last) return;
    if (name === "test_fn_start") {
      last.test.noteBodyStart();
      last.hasFailedInHook = test.errors.length > 0;
    }
    if (name === "test_fn_success" || name === "test_fn_failure") last.test.noteBodyEnd();
    last.errors.push(...test.errors.slice(last.errors.length));
    if (name === "test_skip" || name === "test_todo") {
      this.attempts.delete(test);
      last.test.skip(name === "test_todo" ? "todo" : "skip");
    } else if (name === "test_done") {
      const mayBeRetried = test.errors.length > 0 && test.invocations <= Number(this.environment.global[RETRY_TIMES]);
      if (mayBeRetried) last.test.stop();
      else this.finish(test, last);
    }
  }

  private begin(entry: Test, { testNamePattern }: State): void {
    const name = this.nameOf(entry);
    if (testNamePattern && !testNamePattern.test(name.titles.join(" "))) return;
    const last = this.attempts.get(entry);
    if (last) last.test.noteRetry(thrown(last.errors[0]));
    const test = (last?.test ?? new RunningTest(name)).start(entry.parent);
    this.attempts.set(entry, { test, errors: [], hasFailedInHook: false });
    shareWith(this.environment.global);
    // The function that runs the hooks and the test reads this next, so they inherit the context.
    onGet(entry, "mode", () => {
      if (!test.span.finished) enter(test.span);
    });
  }

  private finish(entry: Test, { test, errors, hasFailedInHook }: Attempt): void {
    this.attempts.delete(entry);
    if (entry.errors.length === 0) return test.pass();
    const sentence = test.fail(errors.map(thrown), hasFailedInHook ? "error" : "failed");
    this.report.push(`  ${this.nameOf(entry).titles.join(" > ")}\n    ${sentence}`);
  }

  private nameOf(entry?: Entry): TestName {
    const titles = [];
    for (let each = entry; each?.parent; each = each.parent) titles.unshift(each.name);
    return { runner: "jest", file: this.path, titles };
  }
}

/** Jest pairs what was thrown with an error whose stack shows where the test or hook is declared. */
function thrown(entry: unknown): unknown {
  const [error, declaration] = (Array.isArray(entry) ? entry : [entry]) as [unknown, Error?];
  if (typeof error === "string") return plainError("Error", error, declaration?.stack);
  const isAssertion = isError(error) && isObject(stored(error, "matcherResult"));
  return isAssertion
    ? copyThrows(error, plainError("AssertionError", error.message, error.stack))
    : (error ?? declaration);
}

// Vitest. A worker says in `__vitest_worker__.current` which file, suite or test it has come to.

import vm from "node:vm";

import { guarded } from "../core/guard";
import { patch } from "../core/patch";
import { settings } from "../core/settings";
import { enter } from "../core/spans";
import { isError } from "../errors/exceptions";
import { copyThrows, thrownIn } from "../errors/throws";
import { handOver } from "../transport/sender";
import { freeContexts, setMapFinder, startCounting, watchOtherSessions } from "./coverage";
import { hidePromiseSymbols } from "./promises";
import { failOutsideTests, plainError, RunningTest, type TestName } from "./running";
import { onSet } from "./watch";

interface SerializedError {
  name?: string;
  message?: string;
  stack?: string;
  diff?: string;
  code?: unknown;
  cause?: SerializedError;
}

interface Result {
  state: string;
  duration?: number;
  note?: string;
  retryCount?: number;
  errors?: SerializedError[];
  hooks?: { beforeEach?: string; afterEach?: string };
}

interface Task {
  type: string;
  name: string;
  mode: string;
  suite?: Task;
  file?: Task;
  filepath?: string;
  tasks?: Task[];
  result?: Result;
}

interface WorkerState {
  current?: Task;
  config: { testNamePattern?: RegExp };
  evaluatedModules?: { getModuleById(id: string): { meta?: { sourceMap?: string } } | undefined };
  ctx?: { files?: { testLocations?: number[] }[] };
}

const MAX_CAUSES = 8;

const states = new WeakSet<WorkerState>();
const seen = new WeakSet<Task>();
const tests = new Map<Task, RunningTest>();
const suites = new Set<Task>();

export function install(): void {
  if (!settings.environment.VITEST) return;
  watchOtherSessions();
  hidePromiseSymbols(globalThis);
  // Vitest runs the project's modules through these, the first time before any test begins.
  for (const method of ["runInThisContext", "runInContext"]) {
    patch(vm, method, (original) => {
      return function (this: unknown, ...args: unknown[]) {
        watchWorker(method === "runInContext" ? args[1] : globalThis);
        return original.apply(this, args);
      };
    });
  }
}

const watchWorker = guarded((global: unknown): void => {
  const state = (global as { __vitest_worker__?: WorkerState } | undefined)?.__vitest_worker__;
  if (!state?.current || states.has(state)) return;
  if (vm.isContext(global as object)) {
    hidePromiseSymbols(new vm.Script("({ Promise })").runInContext(global as object) as object);
  }
  states.add(state);
  if (global !== globalThis) freeContexts();
  startCounting();
  setMapFinder((file) => state.evaluatedModules?.getModuleById(file)?.meta?.sourceMap); // from Vitest 5
  onSet(state, "current", (task) => {
    finishEnded();
    if (!task) return handOver(); // the worker is killed next
    if (seen.has(task) || (task.filepath && !task.tasks?.length && !task.result)) return; // it is still to be collected
    seen.add(task);
    if (task.tasks) beginSuite(task, state);
    else watchTest(task);
  });
});

function beginSuite(suite: Task, { config, ctx }: WorkerState): void {
  if (suite.result?.errors?.length) return report(suite, failOutsideTests(nameOf(suite), errorsOf(suite.result)));
  suites.add(suite);
  const isFiltered = config.testNamePattern ?? ctx?.files?.some((file) => file.testLocations?.length);
  if (suite.filepath && !isFiltered) recordSkipped(suite);
}

function recordSkipped(task: Task): void {
  if (task.tasks) task.tasks.forEach(recordSkipped);
  else if (task.mode === "skip" || task.mode === "todo") new RunningTest(nameOf(task)).skip(task.mode);
}

/** The result is first set in the function that goes on to run the hooks and the test, so they inherit the context. */
function watchTest(task: Task): void {
  onSet(task, "result", (result) => {
    if (result?.state !== "run") return finishEnded();
    const test = new RunningTest(nameOf(task)).start(task.suite ?? task.file);
    tests.set(task, test);
    enter(test.span);
    onSet(result, "hooks", (hooks = {}) => {
      onSet(hooks, "beforeEach", () => test.noteBodyStart());
      onSet(hooks, "afterEach", () => test.noteBodyEnd());
    });
  });
}

function finishEnded(): void {
  for (const [task, test] of tests) {
    if (task.result?.duration === undefined) continue;
    tests.delete(task);
    finish(task, task.result, test);
  }
  for (const suite of suites) {
    if (suite.result?.duration === undefined) continue;
    suites.delete(suite);
    if (suite.result.errors?.length) report(suite, failOutsideTests(nameOf(suite), errorsOf(suite.result)));
  }
}

function finish(task: Task, result: Result, test: RunningTest): void {
  const errors = errorsOf(result, thrownIn(test.span));
  const retried = result.state === "fail" ? Math.min(result.retryCount ?? 0, errors.length - 1) : errors.length;
  for (const error of errors.splice(0, retried)) test.noteRetry(error);
  if (result.state === "pass") test.pass();
  else if (result.state !== "fail") test.skip(result.note);
  else report(task, test.fail(errors, result.hooks?.beforeEach === "run" ? "error" : "failed"));
}

function report(task: Task, sentence: string): void {
  const { file, titles } = nameOf(task);
  process.stderr.write(`${titles.join(" > ") || file}\n  ${sentence}\n`);
}

function nameOf(task: Task): TestName {
  const titles = [];
  for (let each: Task | undefined = task; each && !each.filepath; each = each.suite) titles.unshift(each.name);
  return { runner: "vitest", file: task.filepath ?? task.file?.filepath ?? "", titles };
}

/** Vitest keeps only copies. One of the errors that the test threw may be the original, which has the locals. */
function errorsOf(result: Result, thrown: object[] = []): Error[] {
  return (result.errors ?? []).map((error) => {
    const original = thrown.filter(isError).find(({ message }) => message === error.message);
    const isAssertion = error.diff !== undefined || error.name === "AssertionError";
    return original && !isAssertion ? original : copyThrows(original, restored(error, MAX_CAUSES));
  });
}

function restored({ name, message = "", stack, diff, code, cause }: SerializedError, causes: number): Error {
  const fields = { code, cause: cause && causes ? restored(cause, causes - 1) : undefined };
  return plainError(name ?? "Error", diff ? `${message}\n\n${diff}` : message, stack?.replace(message, ""), fields);
}

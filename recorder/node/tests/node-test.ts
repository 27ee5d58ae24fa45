// `node:test`. An ES module imports it without passing any hook, but each of its tests is an `AsyncResource`.

import { AsyncResource } from "node:async_hooks";
import { isMainThread } from "node:worker_threads";

import { attempt, guarded } from "../core/guard";
import { type AnyFunction, patch } from "../core/patch";
import { settings } from "../core/settings";
import { runWithin } from "../core/spans";
import { startCounting } from "./coverage";
import { failOutsideTests, RunningTest, type TestName } from "./running";

interface Failure extends Error {
  failureType?: string;
}

interface Test {
  name: string;
  parent: Test | null;
  loc?: { file: string };
  subtests: Test[];
  error: Failure | null;
  message: string | null;
  hookType?: string;
  passed: boolean;
  skipped: boolean;
  isTodo: boolean;
  filtered?: boolean;
  getRunArgs(): { ctx: object };
  diagnostic(message: string): void;
}

/** The constructor of every test sets this. */
const OWN_PROPERTY = "runOnlySubtests";
const FILTERED = ["test name does not match pattern", "'only' option not set"];
/** The options without which a test file may not load. */
const LOADER =
  /^(?:-r$|--(?:import|require|loader|conditions|env-file|enable-source-maps|experimental-(?!test-(?:cov|iso))))/;

const MAIN_FILE = process.argv[1];

/** `call(work, receiver, ...args)` calls `work`. */
// eslint-disable-next-line @typescript-eslint/unbound-method -- it is bound to itself
const call = Function.prototype.call.bind(Function.prototype.call) as AnyFunction;

/** By the runner's test, and by the context that it gives to the test's function and hooks. */
const tests = new WeakMap<object, RunningTest>();
const ended = new WeakSet<Test>();

export function install(): void {
  if (settings.environment.NODE_TEST_CONTEXT && isMainThread) startCounting();
  const set = function (this: object, value: unknown) {
    Reflect.deleteProperty(AsyncResource.prototype, OWN_PROPERTY);
    Reflect.set(this, OWN_PROPERTY, value);
    attempt(() => patchTests(Object.getPrototypeOf(this) as object));
  };
  Reflect.defineProperty(AsyncResource.prototype, OWN_PROPERTY, { set, configurable: true });
}

/** No wrapper stays on the stack while a test runs, since the runner prints the stacks of failures. */
function patchTests(prototype: object): void {
  patch(prototype, "getRunArgs", (original) => {
    return function (this: Test) {
      const args = original.call(this) as { ctx: object };
      begin(this, args.ctx);
      return args;
    };
  });
  onLookup(prototype, "runInAsyncScope", inSpanOfTest);
  onLookup(prototype, "pass", (entry) => tests.get(entry)?.noteBodyEnd());
  onLookup(prototype, "postRun", finish);
}

/** Calls `listener` when a method is looked up, which the runner does only to call it. It may give another method. */
function onLookup(prototype: object, name: string, listener: (entry: Test, method: AnyFunction) => unknown): void {
  const method = Reflect.get(prototype, name) as AnyFunction;
  Reflect.defineProperty(prototype, name, {
    get(this: Test) {
      return attempt(() => listener(this, method)) ?? method;
    },
    set(this: Test, value: unknown) {
      Reflect.defineProperty(this, name, { value, writable: true, configurable: true });
    },
    configurable: true,
  });
}

/** The root, hooks, and the files that `node --test` starts are tests too. */
function kindOf(test: Test): string | undefined {
  return test.parent ? test.constructor.name : undefined;
}

const begin = guarded((entry: Test, context: object): void => {
  if (kindOf(entry) !== "Test" || entry.filtered || FILTERED.includes(entry.message ?? "") || tests.has(entry)) return;
  startCounting();
  const test = new RunningTest(nameOf(entry), enclosingTest(entry)).start(entry.parent);
  const options = loaderOptions();
  if (options.length) test.span.data.node_options = options;
  tests.set(entry, test).set(context, test);
});

/** By itself, the method would run a test or hook in the context in which that was declared. */
function inSpanOfTest(entry: Test, runInAsyncScope: AnyFunction): AnyFunction | undefined {
  tests.get(entry)?.noteBodyStart();
  const test = tests.get(entry.hookType ? entry.getRunArgs().ctx : entry);
  return test && runInAsyncScope.bind(entry, runWithin, undefined, test.span, call);
}

function finish(entry: Test): void {
  if (ended.has(entry)) return;
  ended.add(entry);
  const [test, error] = [tests.get(entry), entry.error];
  if (!test) {
    const hasOwnError = kindOf(entry) === "Suite" && error && error.failureType !== "cancelledByParent";
    if (hasOwnError) entry.diagnostic(failOutsideTests(nameOf(entry), [thrown(error)]));
    return;
  }
  const failed = entry.subtests.filter((subtest) => !subtest.passed && !subtest.isTodo).length;
  if (entry.isTodo || (entry.skipped && !error)) test.skip(entry.message ?? (entry.isTodo ? "todo" : "skip"));
  else if (error && !entry.passed) entry.diagnostic(test.fail([thrown(error)], outcomeOf(error)));
  else if (failed) test.failBySubtests(`${failed} of its subtests failed`);
  else test.pass();
}

function outcomeOf(error: Failure): "error" | "failed" {
  return error.failureType === "hookFailed" ? "error" : "failed";
}

/** The runner wraps what a test throws. For a timeout, it has only a sentence. */
function thrown(error: Failure): unknown {
  return error.failureType ? (error.cause ?? error) : error;
}

function enclosingTest({ parent }: Test): RunningTest | undefined {
  return parent ? (tests.get(parent) ?? enclosingTest(parent)) : undefined;
}

function nameOf(entry: Test): TestName {
  const titles = [];
  let file = entry.loc?.file;
  for (let each = entry; each.parent; each = each.parent) {
    titles.unshift(each.name);
    file = each.loc?.file;
  }
  // A helper may declare the tests of many files.
  const isAlone = settings.environment.NODE_TEST_CONTEXT !== undefined || !file;
  return { runner: "node:test", file: (isAlone ? MAIN_FILE : file) ?? "", titles };
}

function loaderOptions(): string[] {
  return process.execArgv.flatMap((option, place, all) => {
    const value = all[place + 1];
    return LOADER.test(option) ? [option, ...(value === undefined || value.startsWith("-") ? [] : [value])] : [];
  });
}

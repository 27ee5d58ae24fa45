// Jest runs each test file in a context with its own modules, console and copy of `process`.

import vm from "node:vm";

import { attempt } from "../core/guard";
import { type AnyFunction, hasHooks, loaded, onLoad, patch } from "../core/patch";
import { LEVELS, patchConsole } from "../logs/console";
import { nesting, recordLog } from "../logs/record";

interface Module {
  filename: string;
  exports: unknown;
}

type Consoles = Record<"BufferedConsole" | "CustomConsole" | "NullConsole", { prototype: object }>;

export function install(): void {
  onLoad("@jest/console/build/index.js", watchConsoles);
  onLoad("jest-runtime/build/index.js", (exports: { default: { prototype: object } }) => {
    if ("_execModule" in exports.default.prototype) watchExecution(exports.default.prototype);
    else watchCompilation();
  });
}

/** Gives the copy of `process` what the recorder has put on the real one since. */
export function shareWith(sandbox: { process?: object }): void {
  for (const key of Object.getOwnPropertySymbols(process).filter((one) => one.description?.startsWith("crumbs"))) {
    Reflect.defineProperty(sandbox.process ?? {}, key, { value: Reflect.get(process, key) });
  }
}

function watchExecution(runtime: object): void {
  patch(runtime, "_execModule", (original) => {
    return function (this: unknown, ...args: [Module]) {
      const result = original.apply(this, args);
      loaded(args[0].filename, args[0]);
      return result;
    };
  });
}

/** Later releases of Jest 30 have no such method. */
function watchCompilation(): void {
  patch(vm, "compileFunction", (original) => {
    return function (this: unknown, ...args: [string, string[]?, vm.CompileFunctionOptions?]) {
      const compiled = original.apply(this, args) as AnyFunction;
      const { filename = "", parsingContext } = args[2] ?? {};
      if (!parsingContext || !hasHooks(filename)) return compiled;
      return function (this: unknown, ...given: [Module]) {
        const result = compiled.apply(this, given);
        loaded(filename, given[0]);
        return result;
      };
    };
  });
}

/** Jest finds the line that logged by counting frames up from `write`, so no other method may be wrapped. */
function watchConsoles({ BufferedConsole, CustomConsole, NullConsole }: Consoles): void {
  patch(BufferedConsole, "write", (original) => {
    return function (this: unknown, ...args: [unknown, string, string]) {
      const [, type, message] = args;
      const level = LEVELS[type];
      if (level && nesting.depth === 0) {
        attempt(() => recordLog({ logger: "console", level, message, values: [], isPrinted: true }));
      }
      return original.apply(this, args);
    };
  });
  patchConsole(NullConsole.prototype); // under --silent
  // Under --verbose, the text then goes to Node's own console, where it must not be recorded again.
  const quiet = Object.create(Object.getPrototypeOf(CustomConsole.prototype) as object) as object;
  for (const method of ["log", "error"]) {
    const original = Reflect.get(quiet, method) as AnyFunction;
    Reflect.set(quiet, method, function (this: unknown, ...args: unknown[]) {
      nesting.depth++;
      try {
        return original.apply(this, args);
      } finally {
        nesting.depth--;
      }
    });
  }
  Object.setPrototypeOf(CustomConsole.prototype, quiet);
}

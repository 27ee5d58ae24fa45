// Knex, Drizzle and Prisma reach their driver when the application's line is no longer on the stack. These hooks
// only carry that line there. The statements are recorded at the driver.

import { createRequire } from "node:module";
import path from "node:path";
import { pathToFileURL } from "node:url";

import { attempt } from "../core/guard";
import { onLoad, patch, type AnyFunction } from "../core/patch";
import { stored } from "../core/snapshot";
import { current } from "../core/spans";
import { callFrom, inherited, queryCaller } from "./origin";

interface Class {
  prototype: object;
}

/** The files with a class that has its own `then`, and the classes' names. */
const DRIZZLE = {
  "query-promise": "QueryPromise",
  "pg-core/query-builders/select": "PgSelectBase",
  "sqlite-core/query-builders/select": "SQLiteSelectBase",
  "mysql-core/query-builders/select": "MySqlSelectBase",
};
const DRIVERS = {
  "pg/lib/client.js": "pg",
  "better-sqlite3/lib/database.js": "sqlite",
  "mysql2/lib/commands/query.js": "mysql",
};

export function install(): void {
  followKnex();
  followDrizzle();
  for (const driver of Object.keys(DRIVERS)) onLoad(driver, followPrisma);
}

/** A query is placed on the line that began to build it. */
function followKnex(): void {
  const callers = new WeakMap<object, string | undefined>();
  const patchClient = ({ prototype }: Class) => {
    for (const method of ["queryBuilder", "schemaBuilder", "raw"]) {
      patch(prototype, method, (original) => {
        return function (this: unknown, ...args: unknown[]) {
          const builder = original.apply(this, args);
          attempt(() => callers.set(builder as object, queryCaller()));
          return builder;
        };
      });
    }
  };
  for (const file of ["client", "dialects/postgres/index", "dialects/sqlite3/index"])
    onLoad(`knex/lib/${file}.js`, patchClient);
  onLoad("knex/lib/execution/runner.js", ({ prototype }: Class) => {
    patch(prototype, "query", (original) => {
      return function (this: { builder: object }, ...args: unknown[]) {
        const caller = callers.get(this.builder);
        return callFrom(caller ? { within: current(), caller } : undefined, original, this, args);
      };
    });
  });
}

function followDrizzle(): void {
  const hooks = Object.entries(DRIZZLE).map(([file, name]) => {
    const hook = (exports: Record<string, Class | undefined>) => watchThen(exports[name]?.prototype);
    onLoad(`drizzle-orm/${file}.cjs`, hook);
    return { file, hook };
  });
  // No hook sees an ES module load, but importing it gives the copy that the application has.
  for (const [driver, dialect] of Object.entries(DRIVERS)) {
    onLoad(driver, (_, filename) => {
      const folder = folderOf("drizzle-orm", filename);
      if (!folder) return;
      queueMicrotask(() => {
        if (path.join(folder, "query-promise.cjs") in createRequire(filename).cache) return;
        for (const { file, hook } of hooks.filter(
          (each) => !each.file.includes("/") || each.file.startsWith(dialect),
        )) {
          import(pathToFileURL(path.join(folder, `${file}.js`)).href).then(hook).catch(() => undefined);
        }
      });
    });
  }
}

function folderOf(name: string, from: string): string | undefined {
  for (const start of [process.argv[1], path.join(process.cwd(), "/"), from]) {
    try {
      return path.dirname(createRequire(start ?? from).resolve(name));
    } catch {
      // it is not installed there
    }
  }
  return undefined;
}

/** `await` gets a builder's `then` on the application's line, and calls it later. */
function watchThen(prototype: object | undefined): void {
  const original = prototype && (Object.getOwnPropertyDescriptor(prototype, "then")?.value as AnyFunction | undefined);
  if (!original) return;
  Object.defineProperty(prototype, "then", {
    configurable: true,
    get() {
      const caller = attempt(queryCaller);
      if (!caller) return original;
      return function then(this: unknown, ...args: unknown[]) {
        return callFrom({ within: current(), caller }, original, this, args);
      };
    },
    set(this: object, value: unknown) {
      Object.defineProperty(this, "then", { value, writable: true, enumerable: true, configurable: true });
    },
  });
}

/** Prisma asks a global for its tracing helper. One that the application sets, as OpenTelemetry does, comes first. */
function followPrisma(_: unknown, driver: string): void {
  if ("PRISMA_INSTRUMENTATION" in globalThis || !folderOf("@prisma/client/runtime/client", driver)) return;
  const helper = {
    isEnabled: () => false,
    getTraceParent: () => "00-10-10-00",
    getActiveContext: () => undefined,
    dispatchEngineSpans(_: unknown, logs?: unknown[], log?: (entry: unknown) => void) {
      logs?.forEach((entry) => log?.(entry));
    },
    runInChildSpan(options: unknown, work: () => unknown): unknown {
      const name = stored(options, "name");
      if (name === "transaction") return inherited.run({ caller: attempt(queryCaller) }, work);
      if (name !== "operation") return work();
      const line: { caller?: string } = {};
      const result = inherited.run(line, work);
      // The stack shows who awaits the result only from a step in the chain of its promises.
      return Promise.resolve().then(() => {
        line.caller = attempt(queryCaller) ?? inherited.getStore()?.caller;
        return result;
      });
    },
  };
  Object.defineProperty(globalThis, "PRISMA_INSTRUMENTATION", {
    value: { helper },
    writable: true,
    configurable: true,
  });
}

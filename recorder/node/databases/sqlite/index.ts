// better-sqlite3, at its addon. Every statement passes through that, also those of `transaction` and `pragma`.

import { attempt, guarded } from "../../core/guard";
import { disguised, onLoad, patch, type AnyFunction } from "../../core/patch";
import { monotonic } from "../../core/real";
import { isObject, snapshot, stored } from "../../core/snapshot";
import { MAX_ROWS, type Query } from "../queries";
import { shapeOf } from "../shape";
import { withOwnStack } from "../stacks";
import { Connection, type Run } from "./connections";
import { Reader, type NativeDatabase } from "./reader";

const ADDONS = [
  "build/Release/better_sqlite3.node",
  "build/Debug/better_sqlite3.node",
  `prebuilds/${process.platform}-${process.arch}.node`,
  `prebuilds/linuxmusl-${process.arch}.node`,
];
const LONGEST_EXEC = 20_000;

interface Addon {
  Database: AnyFunction & { prototype: { prepare: AnyFunction } };
  Statement: { prototype: object };
  StatementIterator: { prototype: object };
}

interface Statement {
  source: string;
  reader: boolean;
  columns(): { name: string; table: string | null }[];
}

/** Is told how the driver's method ended. */
interface Observer {
  succeed?(result: unknown): void;
  fail?(error: unknown): void;
}

const connections = new WeakMap<NativeDatabase, Connection>();
const statements = new WeakMap<object, { connection: Connection; bound?: unknown[] }>();
const iterators = new WeakMap<object, { step(result: unknown): void; fail(error: unknown): void }>();

export function install(): void {
  for (const file of ADDONS) onLoad(`better-sqlite3/${file}`, patchAddon);
}

function patchAddon(addon: Addon): void {
  const { prepare } = addon.Database.prototype;
  patchDatabase(addon.Database.prototype, (database) => {
    const connection = connections.get(database) ?? new Connection(database, prepare);
    connections.set(database, connection);
    return connection;
  });
  patchStatement(addon.Statement.prototype);
  for (const method of ["next", "return"]) {
    observe(addon.StatementIterator.prototype, method, (iterator: object) => {
      const rows = iterators.get(iterator);
      return rows && { succeed: (result) => rows.step(result), fail: (error) => rows.fail(error) };
    });
  }
  // The only function among the constructor's arguments is the `verbose` logger.
  patch(addon, "Database", (original) => {
    return function open(...args: unknown[]): unknown {
      try {
        return Reflect.construct(original, args.map(deafToRecorder));
      } catch (error) {
        throw withOwnStack(error, open, "node-do-not-add-exception-line");
      }
    };
  });
}

function deafToRecorder(logger: unknown): unknown {
  if (typeof logger !== "function") return logger;
  return disguised((sql: string) => Reader.isReading || (logger as AnyFunction)(sql), logger as AnyFunction);
}

// eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- `begin` declares what it expects
function observe<Self>(owner: object, method: string, begin: (self: Self, args: unknown[]) => Observer | undefined) {
  const start = guarded(begin);
  patch(owner, method, (original) => {
    return function observed(this: Self, ...args: unknown[]): unknown {
      const observer = Reader.isReading ? undefined : start(this, args);
      let result: unknown;
      try {
        result = original.apply(this, args);
      } catch (error) {
        if (Reader.isReading) throw error;
        attempt(() => observer?.fail?.(error));
        throw withOwnStack(error, observed, "node-do-not-add-exception-line");
      }
      if (observer) attempt(() => observer.succeed?.(result));
      return result;
    };
  });
}

function patchDatabase(prototype: object, connectionOf: (database: NativeDatabase) => Connection): void {
  observe(prototype, "prepare", (database: NativeDatabase, [sql]) => ({
    succeed: (statement) => statements.set(statement as object, { connection: connectionOf(database) }),
    fail: (error) => typeof sql === "string" && connectionOf(database).refuse(sql, [], error),
  }));
  observe(prototype, "exec", (database: NativeDatabase, [sql]) => {
    if (typeof sql !== "string") return undefined;
    const isScript = sql.length > LONGEST_EXEC || shapeOf(sql, "sqlite").isScript;
    const run = connectionOf(database).begin(sql, [], isScript ? "the statement is part of a script" : undefined);
    return { succeed: () => run.succeed(), fail: (error) => run.fail(error) };
  });
  observe(prototype, "close", (database: NativeDatabase) => ({ succeed: () => connectionOf(database).close() }));
  for (const method of ["function", "aggregate", "table", "loadExtension"]) {
    observe(prototype, method, (database: NativeDatabase, args) => {
      const { reader, catalog } = connectionOf(database);
      if (method === "loadExtension") reader.hasExtensions = true;
      else if (method === "table") reader.hasVirtualTables = true;
      else for (const name of args) if (typeof name === "string") reader.functions.add(name.toLowerCase());
      catalog.forget();
      return undefined;
    });
  }
}

function patchStatement(prototype: object): void {
  observe(prototype, "bind", (statement: Statement, args) => ({
    succeed: () => Object.assign(statements.get(statement) ?? {}, { bound: copyOf(args) }),
  }));
  for (const method of ["run", "get", "all", "iterate"]) {
    observe(prototype, method, (statement: Statement, args) => {
      const known = statements.get(statement);
      if (!known) return undefined;
      const refused = method !== "run" && !statement.reader ? "the statement returns no rows" : undefined;
      const reason = method === "iterate" ? "the statement's rows are read one by one" : refused;
      const run = known.connection.begin(statement.source, known.bound ?? args, reason);
      const succeed = (result: unknown) => {
        if (method === "iterate") followIterator(result as object, statement, run);
        else if (method === "run")
          run.succeed(run.query?.writes === false ? undefined : Number(stored(result, "changes")));
        else {
          const rows = method === "all" ? (result as unknown[]) : result === undefined ? [] : [result];
          if (run.query) noteRows(run.query, statement, rows.slice(0, MAX_ROWS).map(copyOfRow));
          run.succeed(rows.length);
        }
      };
      return { succeed, fail: (error) => run.fail(error) };
    });
  }
}

/** The driver has copied the values that it binds, so the application may change its own. */
function copyOf(args: unknown[]): unknown[] {
  return args.map((value): unknown => {
    if (Array.isArray(value)) return value.slice();
    if (!isObject(value) || ArrayBuffer.isView(value)) return value;
    return Object.create(Object.prototype, Object.getOwnPropertyDescriptors(value));
  });
}

function copyOfRow(row: unknown): unknown {
  return snapshot(row);
}

/** A row may be an object, a list (`raw`), its first value (`pluck`) or an object for each table (`expand`). */
function noteRows(query: Query, statement: Statement, rows: unknown[]): void {
  const columns = statement.columns();
  const labels = columns.map(({ name }) => name);
  const flat = rows.map((row) => {
    if (!isObject(row)) return { [labels[0] ?? ""]: row };
    if (!Object.values(row).some(isObject)) return row;
    return columns.map(({ table, name }) => stored(row[table ?? "$"], name) ?? null);
  });
  query.setRows(labels, flat);
}

/** The event stays open for the rows that the application takes, until the last or the end of its request. */
function followIterator(iterator: object, statement: Statement, run: Run): void {
  const { query } = run;
  const rows: unknown[] = [];
  let count = 0;
  const end = (error?: unknown) => {
    if (!iterators.delete(iterator)) return;
    cancel?.();
    if (query) noteRows(query, statement, rows);
    if (error) run.fail(error);
    else run.succeed(count);
  };
  const cancel = query?.origin.within?.root.hold(end);
  // The time between the rows is the application's.
  if (query) query.span.event.duration_ms = monotonic() - query.span.began;
  iterators.set(iterator, {
    step(result) {
      if (stored(result, "done")) end();
      else if (count++ < MAX_ROWS && query) rows.push(copyOfRow(stored(result, "value")));
    },
    fail: end,
  });
}

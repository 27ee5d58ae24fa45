// Rows before and after a write, from reads on either side of it. The statement itself is never changed.

import { types } from "node:util";

import { isObject, stored } from "../../core/snapshot";
import { ignoreThrows } from "../../core/pauses";
import { MAX_IMAGES, NoImages, type Query } from "../queries";
import { quoteName } from "../tokens";
import type { Catalog, Database } from "./catalog";
import { findEffects } from "./effects";
import type { Reader, Value, Values } from "./reader";
import type { Select } from "./rows";
import { TOO_MANY, WriteScope } from "./scope";
import { UNWATCHABLE } from "./tables";
import { parseWrite, type Write } from "./writes";

const LONGEST = 100_000;

/** Takes the images of one connection's writes, one at a time. */
export class Images {
  /** The schemas whose write lock the open transaction is known to hold. */
  readonly locked = new Set<string>();
  #pending: { scope: WriteScope; version: () => unknown; before: unknown; total: number } | undefined;
  /** The application's timeout, if the recorder has already waited that long for its lock. */
  #spentTimeout = 0;

  constructor(
    private readonly reader: Reader,
    private readonly catalog: Catalog,
  ) {}

  /** `args` are the arguments with which the statement is run. */
  before(query: Query, args: unknown[]): void {
    this.#attempt(query, () => {
      const { reader, catalog } = this;
      if (query.statement.length > LONGEST) throw new NoImages("the statement is too long");
      const write = parseWrite(query.statement);
      const database = write && catalog.databaseOf(write.schema, write.table);
      if (!write || !database) throw new NoImages(UNWATCHABLE);
      const { schema } = database;
      const values = valuesOf(write, args);
      reader.requireOwnFunctions();
      const isAlone = this.#lock(database, query.statement);
      const version = () => isAlone || reader.value(`PRAGMA ${quoteName(schema)}.data_version`);
      const before = version();
      catalog.checkVersion(schema);
      const table = catalog.table(schema, write.table);
      const effects = findEffects(reader, catalog, schema, write);
      if (!table && !effects.tables.length) throw new NoImages(UNWATCHABLE);
      const scope = new WriteScope(write, table, effects, this.#select(write, values));
      this.#pending = { scope, version, before, total: Number(reader.value("SELECT total_changes()")) };
    });
    if (this.#spentTimeout) this.reader.setTimeout(0);
  }

  /** Returns the number of images. */
  after(query: Query, failed: boolean): number {
    const pending = this.#pending;
    if (this.#spentTimeout) this.reader.setTimeout(this.#spentTimeout);
    [this.#pending, this.#spentTimeout] = [undefined, 0];
    let taken = 0;
    if (!pending) return taken;
    this.#attempt(query, () => {
      const [count = 0, total = 0] = this.reader.rows("SELECT changes(), total_changes()")[0]?.map(Number) ?? [];
      if (failed && !(count && total > pending.total)) return; // SQLite has undone the statement
      if (!failed) query.data.row_count = count;
      const changes = pending.scope.changes(count, total - pending.total);
      if (pending.version() !== pending.before) throw new NoImages("another connection wrote at the same time");
      for (const { rows, before, after } of changes.slice(0, MAX_IMAGES)) {
        const { name, key, identity } = rows.table;
        query.addImage(name, key.length ? key : identity, rows.image(before), rows.image(after));
        taken++;
      }
      query.data.no_images = changes.length > MAX_IMAGES ? TOO_MANY : pending.scope.gap;
    });
    return taken;
  }

  #attempt(query: Query, read: () => void): void {
    try {
      this.reader.quietly(read);
    } catch (problem) {
      const reason = isLocked(problem) ? "another connection held a lock" : "the rows could not be read";
      query.data.no_images = problem instanceof NoImages ? problem.message : reason;
    }
  }

  /**
   * Keeps other writers out where that is invisible, and tells whether they are out. A transaction that has only read
   * cannot wait for the write lock, so in one the recorder first takes the lock that the statement is about to take.
   */
  #lock({ schema, isPrivate }: Database, statement: string): boolean {
    const { reader, catalog } = this;
    if (!reader.database.inTransaction) {
      if (reader.value("PRAGMA defer_foreign_keys")) throw new NoImages("a read would switch off defer_foreign_keys");
      return isPrivate;
    }
    if (isPrivate || this.locked.has(schema)) return true;
    // A statement that no longer fits the schema will take no lock.
    catalog.remember(`compiles ${statement}`, () => Boolean(reader.compile(statement)));
    const isOnlyFile = catalog.databases().every((other) => other.isPrivate || other.schema === schema);
    if (!isOnlyFile && reader.value(`PRAGMA ${quoteName(schema)}.auto_vacuum`)) {
      throw new NoImages("the database cannot be locked apart from those attached to it");
    }
    // BEGIN takes its locks before it finds that a transaction is open. Without auto-vacuum, the pragma only locks.
    const locking = reader.compile(isOnlyFile ? "BEGIN IMMEDIATE" : `PRAGMA ${quoteName(schema)}.incremental_vacuum`);
    ignoreThrows(true);
    try {
      reader.waitingFor(reader.timeout, () => locking.run(), 0);
    } catch (error) {
      if (isLocked(error)) this.#spentTimeout = reader.timeout;
      if (!String(stored(error, "message")).includes("within a transaction")) throw error;
    }
    this.locked.add(schema);
    return true;
  }

  #select(write: Write, given: Values): Select {
    return (select, own, limit, quotesWrite) => {
      const [sql, values] = [write.prefix + select, { ...given, ...own }];
      if (quotesWrite && !this.catalog.remember(`pure ${sql}`, () => this.reader.isPure(sql, values))) {
        throw new NoImages("finding the rows would call a volatile function or the application's own code");
      }
      return this.reader.rows(sql, values, limit);
    };
  }
}

function isLocked(error: unknown): boolean {
  return String(stored(error, "code")).startsWith("SQLITE_BUSY");
}

/** Tells whether an argument holds the values of named placeholders. */
export function holdsNamed(argument: unknown): argument is object {
  return isObject(argument) && !Array.isArray(argument) && !types.isUint8Array(argument);
}

/** Returns the values of the placeholders `:p0`, `:p1` and so on. The driver refuses what does not fit, unrun. */
function valuesOf({ placeholders }: Write, args: unknown[]): Values {
  const named = args.filter(holdsNamed);
  const unnamed = args.filter((argument) => !holdsNamed(argument)).flat();
  const values = placeholders.map((key) =>
    typeof key === "number" ? (unnamed[key] ?? null) : namedValue(named[0], key),
  );
  const isValue = (value: unknown) =>
    value === null || ["number", "string", "bigint"].includes(typeof value) || types.isUint8Array(value);
  const fits = named.length <= 1 && unnamed.length === placeholders.filter((key) => typeof key === "number").length;
  if (!fits || !values.every(isValue)) throw new NoImages("the parameters could not be read");
  return Object.fromEntries(values.map((value, place) => [`p${place}`, value as Value]));
}

function namedValue(named: object | undefined, key: string): unknown {
  const descriptor = named && !types.isProxy(named) ? Object.getOwnPropertyDescriptor(named, key) : undefined;
  return descriptor && "value" in descriptor ? (descriptor.value ?? null) : undefined;
}

// What the recorder knows of one connection's databases and tables, until the schema changes.

import { newEventId } from "../../core/ids";
import { statSync } from "../../core/real";
import { Cache } from "../cache";
import { quoteName } from "../tokens";
import type { Reader, Value } from "./reader";
import { describeTable, lower, primaryKey, type Table } from "./tables";

export interface Database {
  schema: string;
  number: Value | undefined;
  /** The value of an event's `database`. */
  name: string;
  /** No other connection can reach it. */
  isPrivate: boolean;
}

export class Catalog {
  readonly #answers = new Cache<unknown>();
  readonly #versions = new Map<string, Value | undefined>();
  readonly #token = newEventId().slice(0, 10);

  constructor(private readonly reader: Reader) {}

  forget(): void {
    this.#answers.clear();
  }

  remember<Answer>(question: string, find: () => Answer): Answer {
    return this.#answers.get(question, find) as Answer;
  }

  /** This takes no lock. */
  databases(): Database[] {
    return this.remember("databases", () =>
      this.reader.rows("PRAGMA database_list").map(([number, name, path]) => {
        const schema = lower(name);
        const inMemory = `:memory:${this.#token}${schema === "main" ? "" : `-${schema}`}`;
        return { schema, number, name: path ? fileName(String(path)) : inMemory, isPrivate: !path };
      }),
    );
  }

  /** Returns the database in which a statement finds a table. This takes no lock. */
  databaseOf(schema: string | undefined, table: string | undefined): Database | undefined {
    const databases = this.databases();
    if (schema || !table || databases.length === 1) {
      return databases.find((database) => database.schema === lower(schema ?? "main"));
    }
    return this.remember(`database ${table}`, () => {
      const opening = this.reader
        .explain(`SELECT 1 FROM ${quoteName(table)}`)
        .find((step) => step[1] === "Transaction");
      return databases.find((database) => database.number === (opening?.[2] ?? 0n));
    });
  }

  /** Returns the columns and the primary key of a table or view, if it exists. This takes no lock. */
  columns({ schema }: Database, table: string): { names: string[]; key: string[] } {
    const rows = this.reader.pragmaWithoutLock(`${quoteName(schema)}.table_info(${quoteName(table)})`);
    return { names: rows.map((row) => String(row[1])), key: primaryKey(rows) };
  }

  /** Forgets everything if another connection has changed a schema. This reads the database. */
  checkVersion(schema: string): void {
    const version = this.reader.value(`PRAGMA ${quoteName(schema)}.schema_version`);
    if (this.#versions.get(schema) !== version) this.forget();
    this.#versions.set(schema, version);
  }

  /** Describes a table, or returns null for a view. This reads the database, and may throw `NoImages`. */
  table(schema: string, name: string): Table | null {
    return this.remember(`table ${schema}\0${lower(name)}`, () => describeTable(this.reader, schema, name));
  }
}

/** The inode tells apart the files of one path in two containers. */
function fileName(path: string): string {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  return stats ? `${path}#${stats.ino.toString(16)}` : path;
}

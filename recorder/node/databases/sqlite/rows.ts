// Some rows of one table, read before a write and again after it. What differs is what the write changed.

import { snapshot } from "../../core/snapshot";
import { imageText, MAX_IMAGES, MAX_TEXT, type Image } from "../queries";
import { quoteName } from "../tokens";
import type { Value, Values } from "./reader";
import { lower, type ForeignKey, type Table } from "./tables";

/** A table of up to so many rows can be compared whole. */
const SMALL_TABLE = 200;

/** The values of a row's identity, and then those of its columns. */
export type Row = Value[];

/** Runs a read with the write's parameters and further ones. `quotesWrite` says that it has the application's SQL. */
export type Select = (sql: string, values: Values, limit: number, quotesWrite?: boolean) => Row[];

export interface Change {
  rows: WatchedRows;
  before?: Row;
  after?: Row;
}

/** The watched rows of a table. The methods that add to them are for before the write. */
export class WatchedRows {
  readonly before = new Map<string, Row>();
  /** The rows at which the statement itself points. */
  readonly matched = new Map<string, Row>();
  isWhole = false;
  /** Whether more rows should have been watched than can be kept. */
  isTruncated = false;
  readonly #list: string;
  readonly #source: string;
  readonly #width: number;
  /** The new identities of rows whose key the statement sets. */
  readonly #successors = new Map<string, Row>();
  /** Conditions that a row which is not in `before` can only meet after the write by being new. */
  #newRows: string[] = [];
  #highest: Values = {};

  constructor(
    readonly table: Table,
    private readonly select: Select,
    alias = "_crumbs",
  ) {
    const named = (column: string) => `${quoteName(alias)}.${quoteName(column)}`;
    // A BLOB is read as its length.
    const bounded = (value: string) => `CASE WHEN typeof(${value}) = 'blob' THEN CAST(length(${value}) AS BLOB)
      WHEN length(${value}) > ${MAX_TEXT} THEN substr(${value}, 1, ${MAX_TEXT + 1}) ELSE ${value} END`;
    this.#list = [...table.identity.map(named), ...table.columns.map(named).map(bounded)].join(", ");
    this.#source = `${table.sql} AS ${quoteName(alias)}`;
    this.#width = table.identity.length;
  }

  /** Watches the rows that a statement selects. `newIdentity` has expressions for a key that it changes. */
  addMatching(selection: string, newIdentity: string[] = []): void {
    const extra = newIdentity.map((expression) => `, (${expression})`).join("");
    const found = this.select(
      `SELECT ${this.#list}${extra} FROM ${this.#source}${selection}`,
      {},
      MAX_IMAGES + 1,
      true,
    );
    this.isTruncated ||= found.length > MAX_IMAGES;
    for (const row of found.slice(0, MAX_IMAGES)) {
      const id = this.#idOf(row);
      if (newIdentity.length) this.#successors.set(id, row.splice(-newIdentity.length));
      this.before.set(id, row);
      this.matched.set(id, row);
    }
  }

  /** Watches the rows that have certain unique keys, now or after the write. */
  addKeys(condition: string): void {
    this.addMatching(` WHERE ${condition}`);
    if (!this.isTruncated) this.#newRows.push(condition);
  }

  /** Watches for rows with a rowid above the present ones. */
  addAppended(): void {
    const [rowid] = this.table.rowid.map(quoteName);
    if (!rowid) return;
    const highest = this.select(`SELECT ${rowid} FROM ${this.table.sql} ORDER BY 1 DESC`, {}, 1)[0]?.[0];
    if (highest !== undefined) this.#highest = { highest };
    this.#newRows.push(highest === undefined ? "1" : `${rowid} > :highest`);
  }

  /** Watches the whole table if it is small, and tells whether it is. */
  addAll(): boolean {
    if (!this.isWhole && !this.select(`SELECT 1 FROM ${this.table.sql} LIMIT 1 OFFSET ${SMALL_TABLE}`, {}, 1).length) {
      for (const [id, row] of this.#where("1", {}, SMALL_TABLE)) this.before.set(id, row);
      [this.isWhole, this.#newRows] = [true, ["1"]];
    }
    return this.isWhole;
  }

  /** Watches the rows that refer to some rows of a parent, and returns those that were not watched yet. */
  addChildren(key: ForeignKey, parent: WatchedRows, parents: Row[]): Row[] {
    const [condition, values] = parent.#identified(parents);
    const referred = (key.parentColumns.length ? key.parentColumns : parent.table.key).map(quoteName).join(", ");
    const keys = `SELECT ${referred} FROM ${parent.table.sql} WHERE ${condition}`;
    const found = this.#where(`(${key.columns.map(quoteName).join(", ")}) IN (${keys})`, values, MAX_IMAGES + 1);
    const fresh = [...found].filter(([id]) => !this.before.has(id));
    const kept = fresh.slice(0, Math.max(0, MAX_IMAGES - this.before.size));
    this.isTruncated ||= kept.length < fresh.length;
    for (const [id, row] of kept) this.before.set(id, row);
    return kept.map(([, row]) => row);
  }

  /** Reads again. Returns the rows that differ, and also the matched rows that do not. */
  changes(): Change[] {
    const limit = this.before.size + MAX_IMAGES + 1;
    const fresh = this.#newRows.length ? this.#where(this.#newRows.join(" OR "), this.#highest, limit) : [];
    const after = new Map(fresh);
    const unseen = [...this.before].filter(([id]) => !after.has(id) && !this.#successors.has(id));
    for (const [id, row] of this.#find(unseen.map(([, row]) => row))) after.set(id, row);
    const changes: Change[] = [];
    for (const [id, before] of this.before) {
      const successor = this.#successors.get(id);
      const [now] = successor ? this.#find([successor]).values() : [after.get(id)];
      if (now) after.delete(this.#idOf(now));
      if (this.matched.has(id) || !isSame(before, now)) changes.push({ rows: this, before, after: now });
    }
    return this.#withNewRows(changes, [...after.values()]);
  }

  /** A table without a primary key also shows its rowid. */
  image(row: Row | undefined): Image | null {
    if (!row) return null;
    const { columns, key, identity } = this.table;
    const cells = columns.map((column, place) => [column, cell(row[this.#width + place])]);
    return Object.fromEntries(key.length ? cells : [[identity[0], cell(row[0])], ...cells]) as Image;
  }

  /** A new row that has the unique key of a row that is gone has replaced it, which counts as an update. */
  #withNewRows(changes: Change[], newRows: Row[]): Change[] {
    const gone = new Map<string, Change>();
    for (const change of changes) {
      if (change.before && !change.after) for (const key of this.#uniqueValues(change.before)) gone.set(key, change);
    }
    for (const after of newRows) {
      const keys = gone.size ? this.#uniqueValues(after) : [];
      const replaced = keys.map((key) => gone.get(key)).find((change) => change && !change.after);
      if (replaced) replaced.after = after;
      else changes.push({ rows: this, after });
    }
    return changes;
  }

  #uniqueValues(row: Row): string[] {
    const names = this.table.columns.map(lower);
    return this.table.uniqueKeys.flatMap((key, number) => {
      const values = [...(key?.keys() ?? [])].map((name) => row[this.#width + names.indexOf(name)] ?? null);
      return key && !values.includes(null) ? textOf([number, ...values]) : [];
    });
  }

  #idOf(row: Row): string {
    return textOf(row.slice(0, this.#width));
  }

  #where(condition: string, values: Values, limit: number): Map<string, Row> {
    const found = this.select(`SELECT ${this.#list} FROM ${this.#source} WHERE ${condition}`, values, limit);
    return new Map(found.map((row) => [this.#idOf(row), row]));
  }

  #find(rows: Row[]): Map<string, Row> {
    return rows.length ? this.#where(...this.#identified(rows), rows.length) : new Map<string, Row>();
  }

  /** Returns a condition for these rows, with its parameters. */
  #identified(rows: Row[]): [string, Values] {
    const values: Values = {};
    const conditions = rows.map((row, number) =>
      this.table.identity.map((column, place) => {
        values[`k${number}_${place}`] = row[place] ?? null;
        return `${quoteName(column)} = :k${number}_${place}`;
      }),
    );
    return [conditions.map((parts) => parts.join(" AND ")).join(" OR "), values];
  }
}

/** Tells whether two rows are equal, where 1 and 1.0 are not. */
export function isSame(before: Row | undefined, after: Row | undefined): boolean {
  if (!before || !after) return before === after;
  return before.every((value, place) => value === after[place] || textOf([value]) === textOf([after[place] ?? null]));
}

function textOf(values: Value[]): string {
  return values
    .map((value) => `${typeof value} ${Buffer.isBuffer(value) ? value.toString("hex") : String(value)}`)
    .join("\0");
}

function cell(value: Value | undefined): unknown {
  if (typeof value === "string") return imageText(value);
  // The database may be in UTF-16.
  return Buffer.isBuffer(value) ? `<${value.toString().replaceAll("\0", "")} bytes>` : snapshot(value);
}

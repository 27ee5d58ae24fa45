// What a table's definition says about finding its rows.

import { NoImages } from "../queries";
import { quoteName } from "../tokens";
import type { Reader, Value } from "./reader";

export const UNWATCHABLE = "the table cannot be watched";
const ROWID_NAMES = ["rowid", "_rowid_", "oid"];

/** A foreign key that passes a change on. `parentColumns` is empty where it refers to the parent's primary key. */
export interface ForeignKey {
  columns: string[];
  parent: string;
  parentColumns: string[];
  onUpdate: string;
  onDelete: string;
}

/** The collation of each column of a unique index. It is null for a partial index or one on an expression. */
export type UniqueKey = Map<string, string> | null;

export interface Table {
  name: string;
  /** Its full name as SQL. */
  sql: string;
  /** Those that an INSERT can fill, so generated ones are left out. */
  columns: string[];
  key: string[];
  /** The names of its rowid, in lower case. A table WITHOUT ROWID has none. */
  rowid: string[];
  /** The columns by which one row is found. */
  identity: string[];
  withDefault: string[];
  uniqueKeys: UniqueKey[];
  foreignKeys: ForeignKey[];
  /** Whether a constraint may have its own ON CONFLICT clause. */
  resolvesConflicts: boolean;
}

export function lower(name: Value | undefined): string {
  return String(name).toLowerCase();
}

/** Takes the rows of `table_info`. */
export function primaryKey(columns: Value[][]): string[] {
  const parts = columns.filter((column) => column[5]).sort((a, b) => Number(a[5]) - Number(b[5]));
  return parts.map((column) => String(column[1]));
}

/** Describes a table, or returns null for a view. */
export function describeTable(reader: Reader, schema: string, wanted: string): Table | null {
  const pragma = (kind: string, subject: string) =>
    reader.rows(`PRAGMA ${quoteName(schema)}.${kind}(${quoteName(subject)})`);
  const [[found, type, rootPage, definition] = []] = reader.rows(
    `SELECT name, type, rootpage, sql FROM ${quoteName(schema)}.sqlite_master
      WHERE type IN ('table', 'view') AND name = :wanted COLLATE NOCASE`,
    { wanted },
  );
  if (type === "view") return null;
  if (!rootPage) throw new NoImages(UNWATCHABLE); // a virtual table has none
  const name = String(found);
  const all = pragma("table_xinfo", name);
  const columns = all.filter((column) => !column[6]);
  const names = columns.map((column) => lower(column[1]));
  const key = primaryKey(columns);
  let alias = key.map(lower); // a key that has no index of its own is the rowid
  let hasRowid = true;
  const uniqueKeys: UniqueKey[] = [];
  for (const [, index, , origin, partial] of pragma("index_list", name).filter((row) => row[2])) {
    const parts = pragma("index_xinfo", String(index));
    if (origin === "pk") [alias, hasRowid] = [[], parts.some((part) => part[1] === -1n)];
    const keyed = parts.filter((part) => part[5]);
    const isPlain = !partial && keyed.every((part) => part[2] !== null && names.includes(lower(part[2])));
    uniqueKeys.push(isPlain ? new Map(keyed.map((part) => [lower(part[2]), String(part[4])])) : null);
  }
  const free = ROWID_NAMES.filter((each) => !all.some((column) => lower(column[1]) === each));
  const rowid = hasRowid ? [...free, ...alias] : [];
  if (!columns.length || (hasRowid && !rowid.length)) throw new NoImages(UNWATCHABLE);
  return {
    name,
    sql: `${quoteName(schema)}.${quoteName(name)}`,
    columns: columns.map((column) => String(column[1])),
    key,
    rowid,
    identity: hasRowid ? rowid.slice(0, 1) : key,
    withDefault: columns.filter((column) => column[4] !== null).map((column) => lower(column[1])),
    uniqueKeys,
    foreignKeys: foreignKeys(pragma("foreign_key_list", name)),
    resolvesConflicts: /conflict/i.test(String(definition)),
  };
}

function foreignKeys(rows: Value[][]): ForeignKey[] {
  const keys = new Map<unknown, ForeignKey>();
  for (const [number, , parent, column, parentColumn, onUpdate, onDelete] of rows) {
    if ([onUpdate, onDelete].every((action) => action === "NO ACTION" || action === "RESTRICT")) continue;
    const actions = { onUpdate: String(onUpdate), onDelete: String(onDelete) };
    const key = keys.get(number) ?? { columns: [], parent: lower(parent), parentColumns: [], ...actions };
    key.columns.push(String(column));
    if (parentColumn) key.parentColumns.push(String(parentColumn));
    keys.set(number, key);
  }
  return [...keys.values()];
}

// The rows of an INSERT: found by the keys that it gives, else by those that it returns, else by being new.

import { MAX_IMAGES, NoImages } from "../queries";
import { quoteName } from "../tokens";
import type { Column } from "./catalog";
import { literal, type Reading } from "./reads";
import type { Row } from "./rows";
import { WRITTEN_HERE } from "./snapshots";
import { AMBIGUOUS, changed, equal, holds, Watch, type Pair, type WriteResult } from "./watch";
import { DEFAULT, parseExpression, type Expression, type Insert } from "./writes";

const MAX_SCANNED_BYTES = 8 * 2 ** 20;
/** How far below its last value the keys are looked for, if a sequence had given out none before. */
const KEY_WINDOW = 10_000;

export class InsertWatch extends Watch<Insert> {
  #conditions: string[] = [];
  #before: (Row | null)[] = [];
  #range = "false";

  *prepare(inTransaction: boolean): Reading<void> {
    const { conflict, upserts } = this.write;
    const unique = typeof conflict === "string" ? this.table.unique[conflict] : conflict;
    this.#conditions = this.#given(upserts ? (unique ?? []) : this.table.key);
    if (this.#conditions.length && conflict) this.#before = yield* this.rows.each(this.#conditions);
    else if (upserts) throw new NoImages("the statement does not spell out the values that may conflict");
    else if (!this.#conditions.length && !this.returnsKey()) this.#range = yield* this.#rangeOfNewRows();
    else if (!inTransaction) yield* this.rows.evaluate("NULL"); // for its snapshot
  }

  protected *find(result: WriteResult): Reading<Pair[]> {
    const given = this.#conditions;
    const conditions = given.length ? given : this.returnedKeys(result).map((key) => this.hasKey(key));
    if (!conditions.length) return (yield* this.#newRows(result)).map((row) => [null, row]);
    const after = yield* this.rows.each(conditions.map((condition) => `${condition} AND ${this.isNew(result)}`));
    const pairs = changed(this.#before, after);
    if (pairs.length && !this.wasAlone(result)) {
      // An upsert locks the row that it updates, which another writer may have inserted a moment before.
      if (this.write.upserts && pairs.some(([old, row]) => old ?? row.wasLocked)) throw new NoImages(AMBIGUOUS);
      const versions = pairs.map(([, row]): [Row, Row] => [row, row]);
      if (result.committed && !(yield* this.rows.allMeet(versions, this.#asGiven("_after")))) {
        throw new NoImages(AMBIGUOUS);
      }
    }
    return pairs;
  }

  /** Returns a condition that is quick to test, and leaves out the rows that this transaction has so far. */
  *#rangeOfNewRows(): Reading<string> {
    const [key] = this.table.key;
    const keys = key ? this.#values(key) : [];
    if (key && this.table.sequence && keys.length && keys.every((value) => value === DEFAULT)) {
      const last = `(SELECT pg_sequence_last_value(${this.table.sequence}))`;
      const previous = yield* this.rows.evaluate<string | null>(`${last}::text`);
      return `${quoteName(key)} > ${previous ?? `${last} - ${KEY_WINDOW}`} AND ${quoteName(key)} <= ${last}`;
    }
    const name = literal(this.write.table);
    const parts = `SELECT relid FROM pg_partition_tree(${name}) UNION SELECT ${name}::regclass`;
    const small = `(SELECT sum(pg_relation_size(relid)) <= ${MAX_SCANNED_BYTES} FROM (${parts}) _parts)`;
    const written = `(SELECT txid_current_if_assigned() IS NOT NULL) AND ${WRITTEN_HERE}`;
    const command = yield* this.rows.evaluate<number>(
      `(SELECT coalesce(max(cmin::text::bigint), -1) FROM ${this.write.source} WHERE ${small} AND ${written})`,
    );
    return `${small} AND cmin::text::bigint > ${command}`;
  }

  *#newRows(result: WriteResult): Reading<Row[]> {
    const isNew = `${this.#range} AND ${this.isNew(result)}`;
    let found = yield* this.rows.exactly(result.rowCount, isNew);
    const hadOtherWriters = result.committed && !this.wasAlone(result);
    if (hadOtherWriters || (!found.length && this.table.hasTriggers)) {
      found = yield* this.rows.exactly(result.rowCount, `${isNew} AND ${this.#asGiven(this.write.alias)}`);
    }
    if (hadOtherWriters && !found.length) throw new NoImages(AMBIGUOUS);
    return found;
  }

  /** Returns the condition that a row has the values of one of the statement's rows. */
  #asGiven(alias: string): string {
    const { rows } = this.write;
    if (!rows?.length || rows.length > MAX_IMAGES) throw new NoImages(AMBIGUOUS);
    const expected = rows.map((): [Column, string][] => []);
    for (const column of this.table.columns) {
      this.#values(column.name).forEach((given, place) => {
        const value = given === DEFAULT && column.fallback ? parseExpression(column.fallback) : given;
        if (this.isRepeatable(value)) expected[place]?.push([column, value.sql]);
      });
    }
    return `(${expected.map((row) => `(${holds(alias, row)})`).join(" OR ")})`;
  }

  /** Returns what each row of VALUES gives a column. It is empty if a query fills that column. */
  #values(column: string): Expression[] {
    const { rows, columns = this.table.columns.map(({ name }) => name) } = this.write;
    const place = columns.indexOf(column);
    if (!rows) return place < 0 ? [DEFAULT] : [];
    return rows.slice(0, MAX_IMAGES).map((row) => row[place] ?? DEFAULT);
  }

  /** Returns a condition for each row, if the statement spells out these columns in all of them. */
  #given(columns: string[]): string[] {
    const given = columns.map((column) => this.#values(column));
    if (given.flat().some((value) => value === DEFAULT || value.hasQuery || this.isVolatile(value))) return [];
    const valuesOfRow = (place: number) => given.map((values) => values[place]?.sql ?? "NULL");
    return (given[0] ?? []).map((_, place) => equal(columns, valuesOfRow(place)));
  }
}

// The rules that decide whether a changed row was changed by this statement, for all kinds of write.
//
// Other writers may get in between a statement and the reads on either side of it. Where no other transaction ended
// meanwhile, what changed is the statement's doing. Otherwise a row must hold what the statement wrote to it.

import { MAX_IMAGES, NoImages, type Query } from "../queries";
import { quoteName } from "../tokens";
import type { Column, Functions, Table } from "./catalog";
import type { Reading } from "./reads";
import type { Row, RowReader } from "./rows";
import { endedBefore, writtenAfter, WRITTEN_HERE } from "./snapshots";
import { DEFAULT, type Expression, type Write } from "./writes";

export const AMBIGUOUS = "the rows could not be told from those of other writers";
const COMPARED_CHARACTERS = 1000;

export type Pair = [before: Row | null, after: Row | null];

/** What a write that succeeded gave. */
export interface WriteResult {
  rowCount: number;
  labels: string[];
  /** The first rows of RETURNING, as the server sent them. */
  returned: (string | null)[][];
  /** It ran outside a transaction. */
  committed: boolean;
}

/** One write. Its methods throw `NoImages`. */
export abstract class Watch<W extends Write = Write> {
  constructor(
    protected readonly write: W,
    protected readonly table: Table,
    protected readonly rows: RowReader,
    private readonly functions: Functions,
  ) {}

  /** Reads what will be gone after the write. */
  abstract prepare(inTransaction: boolean): Reading<void>;

  /** Reads the rows of the write, which has succeeded. */
  protected abstract find(result: WriteResult): Reading<Pair[]>;

  /** Records the rows of the write, and why any are missing. */
  *record(query: Query, result: WriteResult): Reading<void> {
    const count = result.rowCount;
    const pairs = count ? yield* this.find(result) : [];
    if (pairs.length > count) throw new NoImages(AMBIGUOUS);
    for (const [before, after] of pairs) {
      query.addImage(this.table.name, this.table.key, this.rows.image(before), this.rows.image(after));
    }
    if (pairs.length === MAX_IMAGES && count > MAX_IMAGES)
      throw new NoImages(`only ${MAX_IMAGES} of the rows are kept`);
    if (pairs.length < count) throw new NoImages(`${count - pairs.length} of the rows were not found`);
    if (!this.wasAlone(result) && pairs.some(([before]) => before)) {
      const contested = pairs.some(([before]) => before?.contested);
      const reason = contested ? "another transaction was changing these rows" : "other transactions ended meanwhile";
      throw new NoImages(`${reason}, so \`before\` may be out of date`);
    }
  }

  /** Tells whether no other transaction has ended between the first read and the second. */
  protected wasAlone(result: WriteResult): boolean {
    const [first, second] = this.rows.snapshots;
    return !first || !second || endedBefore(second) - endedBefore(first) <= Number(result.committed);
  }

  /** Returns the condition that the statement may have written a row. */
  protected isNew(result: WriteResult): string {
    return result.committed ? writtenAfter(this.rows.snapshots[0] ?? "") : WRITTEN_HERE;
  }

  protected isVolatile({ calls }: Expression): boolean {
    return calls.some((name) => this.functions[name]);
  }

  /** Tells whether an expression gives the same value when the recorder evaluates it. */
  protected isRepeatable(value: Expression): boolean {
    return value !== DEFAULT && !value.hasQuery && !value.calls.some((name) => name in this.functions);
  }

  /** Returns the condition that a row has the key with these values. */
  protected hasKey(values: string[]): string {
    const placeholders = values.map((value) => this.rows.parameter(value));
    return equal(this.table.key, placeholders);
  }

  protected returnedKeys({ labels, returned }: WriteResult): string[][] {
    const places = this.table.key.map((column) => labels.indexOf(column));
    const isPlain = this.table.key.every((column) => labels.indexOf(column) === labels.lastIndexOf(column));
    if (!this.returnsKey() || !isPlain || places.includes(-1)) return [];
    return returned.map((row) => places.map((place) => row[place] ?? ""));
  }

  protected returnsKey(): boolean {
    const { returning } = this.write;
    const { key } = this.table;
    return key.length > 0 && (returning.includes("*") || key.every((column) => returning.includes(column)));
  }
}

/** Returns the condition that a row has these values, as its columns would store them. */
export function holds(alias: string, values: [Column, string][]): string {
  const tests = values.map(
    ([{ name, exactType }, sql]) =>
      `left(${alias}.${quoteName(name)}::text, ${COMPARED_CHARACTERS}) IS NOT DISTINCT FROM` +
      ` left(CAST((${sql}) AS ${exactType})::text, ${COMPARED_CHARACTERS})`,
  );
  return tests.join(" AND ") || "true";
}

/** Returns the condition that columns have values, which are SQL. */
export function equal(columns: string[], values: string[]): string {
  return columns.map((column, place) => `${quoteName(column)} = (${values[place] ?? "NULL"})`).join(" AND ");
}

/** Pairs up the rows that have a new version, each once. */
export function changed(before: (Row | null)[], after: (Row | null)[]): [Row | null, Row][] {
  const version = (row: Row) => `${row.partition} ${row.place} ${row.writer}`;
  const pairs = new Map<string, [Row | null, Row]>();
  after.forEach((row, place) => {
    const old = before[place] ?? null;
    if (row && !(old && version(old) === version(row))) pairs.set(version(row), [old, row]);
  });
  return [...pairs.values()];
}

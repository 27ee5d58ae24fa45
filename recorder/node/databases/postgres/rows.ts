// Reads whole rows of the table that a statement writes to.

import { MAX_IMAGES, MAX_TEXT, NoImages, type Image } from "../queries";
import { quoteName, replaceTokens } from "../tokens";
import type { Table } from "./catalog";
import { literal, read, type Parameter, type Reading } from "./reads";
import { imageOf } from "./values";
import type { Write } from "./writes";

/** One version of a row. */
export interface Row {
  partition: string;
  place: string;
  writer: string;
  key: string[];
  /** Its columns as JSON. */
  text: string;
  wasLocked: boolean;
  /** Another transaction is changing it or has locked it. */
  contested: boolean;
}

/** Conditions are SQL, in which `$1` and so on are the parameters of the statement. */
export class RowReader {
  /** The snapshot of each read so far. */
  readonly snapshots: string[] = [];
  readonly #select: string;

  constructor(
    private readonly write: Write,
    private readonly table: Table,
    private readonly parameters: Parameter[],
  ) {
    const key = table.key.map((column) => `${quoteName(column)}::text`).join(", ");
    this.#select = `SELECT json_build_object(
      'partition', tableoid::regclass::text, 'place', ctid::text, 'writer', xmin::text, 'key', ARRAY[${key}]::text[],
      'text', (SELECT coalesce(json_object_agg(key, CASE WHEN length(value::text) <= ${MAX_TEXT} THEN value
        ELSE to_json(left(value #>> ARRAY[]::text[], ${MAX_TEXT + 1})) END)::text, '{}')
        FROM json_each(row_to_json(${write.alias}.*))),
      'wasLocked', xmax::text <> '0',
      'contested', CASE WHEN xmax::text = '0' THEN false ELSE EXISTS (SELECT FROM pg_locks _locks
        WHERE _locks.transactionid = ${write.alias}.xmax AND _locks.pid <> pg_backend_pid()) END
    ) FROM ${write.source}`;
  }

  /** Reads the first rows that meet a condition. */
  where(condition: string): Reading<Row[]> {
    return this.evaluate(`ARRAY(${this.#select} WHERE (${condition}) LIMIT ${MAX_IMAGES})`);
  }

  /** Reads the rows that meet a condition in the order of their writing, or none unless there are so many. */
  *exactly(count: number, condition: string): Reading<Row[]> {
    const counted = `(SELECT count(*) FROM ${this.write.source} WHERE ${condition}) = ${count}`;
    const order = "ORDER BY xmin::text::bigint DESC, cmin::text::bigint DESC, ctid DESC";
    const query = `${this.#select} WHERE ${condition} AND ${counted} ${order} LIMIT ${MAX_IMAGES}`;
    return (yield* this.evaluate<Row[]>(`ARRAY(${query})`)).reverse();
  }

  /** Reads the one row, if any, that meets each condition. */
  each(conditions: string[]): Reading<(Row | null)[]> {
    const queries = conditions.map((condition) => `(${this.#select} WHERE ${condition})`);
    return this.evaluate(`ARRAY[${queries.join(", ")}]::json[]`);
  }

  /** Tests pairs of versions. In the condition the first has the statement's alias, and the second is `_after`. */
  allMeet(pairs: [Row, Row][], condition: string): Reading<boolean> {
    const record = `json_populate_record(NULL::${quoteName(this.table.schema)}.${quoteName(this.table.name)}, _pair`;
    const listed = this.parameter(`[${pairs.map(([before, after]) => `[${before.text}, ${after.text}]`).join(", ")}]`);
    const met = `EXISTS (SELECT FROM ${record} -> 0) ${this.write.alias} WHERE ${condition})`;
    const all = `json_array_elements(${listed}::json) _pairs(_pair), ${record} -> 1) _after`;
    return this.evaluate(`NOT EXISTS (SELECT FROM ${all} WHERE NOT ${met})`);
  }

  /** Returns a placeholder for a further value. */
  parameter(value: string): string {
    return `$${this.parameters.push(value)}`;
  }

  /** Returns the condition that a row is the newest version of an earlier one. */
  static follows(row: Row): string {
    const partition = literal(row.partition);
    return `tableoid = ${partition}::regclass AND ctid = (SELECT currtid2(${partition}, ${literal(row.place)}))`;
  }

  *evaluate<T>(expression: string): Reading<T> {
    // The server refuses a parameter that is not used, so those in use are numbered anew.
    const used = new Map<number, number>();
    const renumbered = replaceTokens(expression, "postgresql", (text) => {
      if (!/^\$\d+$/.test(text)) return undefined;
      const index = Number(text.slice(1)) - 1;
      if (index >= this.parameters.length) throw new NoImages("the parameters do not fit the statement");
      if (!used.has(index)) used.set(index, used.size + 1);
      return `$${used.get(index) ?? 0}`;
    });
    // In such a transaction even a read that is rolled back leaves predicate locks, which can fail a commit.
    const allowed = "current_setting('transaction_isolation') <> 'serializable'";
    const answer = yield* read<[string, T]>(
      `SELECT CASE WHEN ${allowed} THEN json_build_array(txid_current_snapshot()::text, ${renumbered})::text END`,
      [...used.keys()].map((index) => this.parameters[index] ?? null),
    );
    if (!answer) throw new NoImages("the transaction is serializable");
    this.snapshots.push(answer[0]);
    return answer[1];
  }

  image(row: Row | null): Image | null {
    return row && imageOf(row.text, this.table.columns);
  }
}

// The rows of an UPDATE or DELETE, which its own WHERE finds beforehand.

import { NoImages } from "../queries";
import { quoteName } from "../tokens";
import type { Column } from "./catalog";
import type { Reading } from "./reads";
import { RowReader, type Row } from "./rows";
import { AMBIGUOUS, changed, holds, Watch, type Pair, type WriteResult } from "./watch";
import type { Change } from "./writes";

export class ChangeWatch extends Watch<Change> {
  #before: Row[] = [];

  *prepare(): Reading<void> {
    if (this.isVolatile(this.write.where)) throw new NoImages("the condition calls a volatile function");
    this.#before = yield* this.rows.where(this.write.where.sql);
  }

  protected *find(result: WriteResult): Reading<Pair[]> {
    const keepsKey = this.table.key.length > 0 && !this.table.key.some((name) => this.write.assignments.has(name));
    const successors = this.#before.map((row) => (keepsKey ? this.hasKey(row.key) : RowReader.follows(row)));
    if (this.write.operation === "DELETE") {
      const left = yield* this.rows.each(successors);
      const gone = this.#before.filter((_, place) => !left[place]);
      if (!this.wasAlone(result) && !this.#identifies(gone, result)) throw new NoImages(AMBIGUOUS);
      return gone.map((row) => [row, null]);
    }
    const after = yield* this.rows.each(successors.map((successor) => `${successor} AND ${this.isNew(result)}`));
    const pairs = changed(this.#before, after) as [Row, Row][];
    if (pairs.length && !this.wasAlone(result)) {
      const written = pairs.map(([, row]) => row);
      if (result.committed && !this.#identifies(written, result)) throw new NoImages(AMBIGUOUS);
      if (!(yield* this.rows.allMeet(pairs, this.#isResultOfSet(result)))) throw new NoImages(AMBIGUOUS);
    }
    return pairs;
  }

  /** Tells whether the statement returned the keys of these rows, or chose them by a unique column. */
  #identifies(rows: Row[], result: WriteResult): boolean {
    const keys = this.returnedKeys(result).map((key) => key.join("\0"));
    if (keys.length) return rows.every((row) => keys.includes(row.key.join("\0")));
    const isPinned = (columns: string[]) => columns.every((column) => this.write.pinned.includes(column));
    return Object.values(this.table.unique).some(isPinned) && result.rowCount === this.#before.length;
  }

  /** Returns the condition that `_after` is what the statement makes of a row. */
  #isResultOfSet(result: WriteResult): string {
    const values = this.table.columns.flatMap((column): [Column, string][] => {
      const value = this.write.assignments.get(column.name);
      const isTime = column.type.startsWith("timestamp");
      if (!value) {
        const mayChange = column.generated || (isTime && this.table.hasTriggers);
        return mayChange ? [] : [[column, `${this.write.alias}.${quoteName(column.name)}`]];
      }
      if (this.isRepeatable(value)) return [[column, value.sql]];
      if (result.committed && !isTime) throw new NoImages(AMBIGUOUS); // a later writer may have set it again
      return [];
    });
    return holds("_after", values);
  }
}

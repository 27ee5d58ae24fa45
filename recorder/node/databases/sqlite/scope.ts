// Chooses the rows to compare for one run of a write, and says afterwards whether they were all that it changed.

import { stored } from "../../core/snapshot";
import { MAX_IMAGES, NoImages } from "../queries";
import { quoteName } from "../tokens";
import type { Effects } from "./effects";
import { isSame, WatchedRows, type Change, type Row, type Select } from "./rows";
import { lower, type Table, type UniqueKey } from "./tables";
import type { Write } from "./writes";

export const TOO_MANY = `only the first ${MAX_IMAGES} rows are kept`;
const UNKNOWN_KEYS = "the statement does not spell out the keys of its rows";

/** Reads the rows before a write as soon as it is made, which may throw `NoImages`. `table` is null for a view. */
export class WriteScope {
  /** Why some changed rows are missing from `changes`. */
  gap: string | undefined;
  readonly #own: WatchedRows | undefined;
  readonly #reached: WatchedRows[];
  /** Whether an UPDATE sets the key by which rows are found. */
  readonly #moves: boolean;
  readonly #replaces: boolean;
  /** Why rows of the statement's own table may be missed. */
  #whyIncomplete: string | undefined;

  constructor(
    private readonly write: Write,
    table: Table | null,
    private readonly effects: Effects,
    select: Select,
  ) {
    const own = (this.#own = table ? new WatchedRows(table, select, write.alias) : undefined);
    const identity = table?.rowid.length ? table.rowid : (table?.key.map(lower) ?? []);
    this.#moves = write.operation === "UPDATE" && identity.some((column) => write.assigned.has(column));
    this.#replaces = write.resolution === "REPLACE" || Boolean(table?.resolvesConflicts);
    this.#reached = effects.tables.map((other) =>
      other.sql === own?.table.sql ? own : new WatchedRows(other, select),
    );
    if (own) this.#watchOwn(own);
    if (effects.hasTriggers || own?.isWhole) {
      for (const rows of this.#reached) if (!(rows === own && this.#moves) && !rows.addAll()) rows.addAppended();
    }
    if (own) this.#followForeignKeys(own, [...(own.matched.size ? own.matched : own.before).values()]);
  }

  /** Reads the rows after the write. SQLite counted `count` rows for it, and `total` with indirect changes. */
  changes(count: number, total: number): Change[] {
    const own = this.#own ? this.#ownChanges(this.#own, count) : [];
    const all = [...own, ...this.#reached.flatMap((rows) => (rows === this.#own ? [] : rows.changes()))];
    const partly = this.#reached.filter((rows) => !rows.isWhole);
    if (partly.length && total > all.length) {
      const names = partly.map((rows) => rows.table.name).join(", ");
      const missing = `rows that triggers or foreign keys changed in ${names} may be missing`;
      this.gap ??= partly.some((rows) => rows.isTruncated) ? TOO_MANY : missing;
    }
    return all;
  }

  #watchOwn(rows: WatchedRows): void {
    const { operation, selection } = this.write;
    try {
      if (operation === "INSERT") this.#watchInsert(rows);
      else rows.addMatching(selection, this.#moves ? this.#newIdentity(rows.table) : []);
    } catch (problem) {
      if (this.#moves || !(problem instanceof NoImages || stored(problem, "code") === "SQLITE_ERROR")) throw problem;
      if (!rows.addAll()) {
        if (operation !== "INSERT") throw problem;
        this.#whyIncomplete = problem instanceof NoImages ? problem.message : UNKNOWN_KEYS;
        rows.addAppended();
      }
    }
    const mayReplace = this.#replaces && (this.#whyIncomplete ?? operation === "UPDATE");
    if (mayReplace && (this.#moves || !rows.addAll())) this.gap = "rows that the statement replaced may be missing";
  }

  #watchInsert(rows: WatchedRows): void {
    const { table } = rows;
    const columns = this.write.columns ?? table.columns.map(lower);
    const conflicts = this.#replaces || this.write.assigned.size > 0;
    const keys = table.rowid
      .filter((name) => columns.includes(name))
      .map((name): UniqueKey => new Map([[name, "BINARY"]]));
    if (conflicts || !table.rowid.length) keys.push(...table.uniqueKeys);
    const conditions = keys.flatMap((key) => this.#keyConditions(table, columns, key));
    if (conditions.length) rows.addKeys(conditions.join(" OR "));
    const tooMany = (this.write.rows?.length ?? 0) > MAX_IMAGES;
    // A later row may replace one that is not seen.
    if (!(conflicts && conditions.length && (tooMany || rows.isTruncated))) rows.addAppended();
    rows.isTruncated ||= tooMany;
  }

  /** Returns a condition for the row that has this key of each row of VALUES. */
  #keyConditions(table: Table, columns: string[], key: UniqueKey): string[] {
    const unlisted = [...(key?.keys() ?? [])].filter((name) => !columns.includes(name));
    if (unlisted.some((name) => !table.withDefault.includes(name))) return []; // a key with a NULL never conflicts
    if (!key || !this.write.rows || unlisted.length) throw new NoImages(UNKNOWN_KEYS);
    return this.write.rows.slice(0, MAX_IMAGES).map((row) => {
      const equal = ([name, collation]: [string, string]) =>
        `${quoteName(name)} = +(${row[columns.indexOf(name)] ?? "NULL"}) COLLATE ${quoteName(collation)}`;
      return [...key].map(equal).join(" AND ");
    });
  }

  #newIdentity(table: Table): string[] {
    const { resolution, assigned, alias } = this.write;
    if (["REPLACE", "IGNORE", "FAIL"].includes(resolution) || table.resolvesConflicts) {
      throw new NoImages("the statement changes keys that may conflict");
    }
    return table.identity.map((column) => {
      const names = table.rowid.length ? table.rowid : [lower(column)];
      const [, value] = [...assigned].findLast(([name]) => names.includes(name)) ?? [];
      if (value === null) throw new NoImages("the statement takes new keys from a query or a row value");
      return value ?? `${quoteName(alias)}.${quoteName(column)}`;
    });
  }

  #followForeignKeys(parent: WatchedRows, parents: Row[]): void {
    if (!parents.length) return;
    for (const rows of this.#reached) {
      for (const key of rows.table.foreignKeys) {
        if (key.parent !== lower(parent.table.name) || rows.isWhole) continue;
        this.#followForeignKeys(rows, rows.addChildren(key, parent, parents));
      }
    }
  }

  /** A matched row that has kept its values counts as written only if the statement cannot have skipped it. */
  #ownChanges(rows: WatchedRows, count: number): Change[] {
    const { operation, resolution } = this.write;
    const { hasTriggers } = this.effects;
    const changes = rows.changes();
    const remaining = changes.filter(({ after }) => after).length;
    const mayDelete = operation === "DELETE" || this.#replaces || this.#reached.includes(rows);
    const lost = (this.#moves || !mayDelete) && remaining < changes.length;
    if (lost || (this.#moves && hasTriggers && count !== rows.matched.size)) {
      throw new NoImages("the rows were not found again by their keys");
    }
    const maySkip = resolution === "IGNORE" || rows.table.resolvesConflicts || hasTriggers;
    const allWritten =
      operation !== "DELETE" && (count === remaining || (operation === "UPDATE" && !maySkip && rows.isTruncated));
    const different = allWritten ? changes : changes.filter(({ before, after }) => !isSame(before, after));
    const written = different.filter(({ after }) => Boolean(after) !== (operation === "DELETE")).length;
    if ((rows.isTruncated && count !== written) || written > MAX_IMAGES) this.gap ??= TOO_MANY;
    else if (written < count) {
      this.gap ??= this.#whyIncomplete ?? `${count - written} of the rows kept their values or were not found`;
    }
    return different;
  }
}

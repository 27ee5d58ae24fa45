// The recorder's own statements on the application's connection. They write nothing, and no callback sees them.

import type { AnyFunction } from "../../core/patch";
import { Cache } from "../cache";
import { NoImages, readingRows } from "../queries";

export type Value = bigint | number | string | Buffer | null;
export type Values = Record<string, Value>;

/** The connection inside the addon. */
export interface NativeDatabase {
  open: boolean;
  inTransaction: boolean;
}

interface NativeStatement {
  raw(): NativeStatement;
  safeIntegers(enabled: boolean): NativeStatement;
  all(values: Values): Value[][];
  iterate(values: Values): Iterable<Value[]>;
  run(): unknown;
}

/** A row of EXPLAIN. */
type Instruction = [address: bigint, opcode: string, p1: bigint, p2: bigint, p3: bigint, p4: Value];

/** The functions that the recorder's own reads call. */
const OWN_FUNCTIONS = ["typeof", "length", "substr", "changes", "total_changes"];
const VOLATILE = ["random", "randomblob", "load_extension"];

/** Its methods throw SQLite's errors. */
export class Reader {
  /** Whether a statement of the recorder is running, on any connection. */
  static isReading = false;
  /** The names of the application's functions, in lower case. */
  readonly functions = new Set<string>();
  hasExtensions = false;
  hasVirtualTables = false;
  /** The application's busy timeout, while `quietly` has set it aside. */
  timeout = 0;
  readonly #statements = new Cache<NativeStatement>();

  constructor(
    readonly database: NativeDatabase,
    private readonly prepare: AnyFunction,
  ) {}

  /** Runs reads that wait for no lock. */
  quietly<Result>(work: () => Result): Result {
    Reader.isReading = true;
    try {
      this.timeout = Number(this.value("PRAGMA busy_timeout"));
      return this.waitingFor(0, () => readingRows(work), this.timeout);
    } finally {
      Reader.isReading = false;
    }
  }

  /** Runs something with a busy timeout, and then sets another. */
  waitingFor<Result>(milliseconds: number, work: () => Result, afterwards: number): Result {
    if (milliseconds === afterwards) return work();
    this.setTimeout(milliseconds);
    try {
      return work();
    } finally {
      this.setTimeout(afterwards);
    }
  }

  /** This pragma takes effect as it is compiled. */
  setTimeout(milliseconds: number): void {
    this.compile(`PRAGMA busy_timeout = ${milliseconds}`);
  }

  rows(sql: string, values: Values = {}, limit?: number): Value[][] {
    const statement = this.#statements.get(sql, () => this.compile(sql).raw().safeIntegers(true));
    if (limit === undefined) return statement.all(values);
    const rows = [];
    for (const row of statement.iterate(values)) if (rows.push(row) >= limit) break;
    return rows;
  }

  value(sql: string): Value | undefined {
    return this.rows(sql)[0]?.[0];
  }

  compile(sql: string): NativeStatement {
    return this.prepare.call(this.database, sql, {}, false, false) as NativeStatement;
  }

  /** Compiles a read without running it, which takes no lock. */
  explain(sql: string, values: Values = {}): Instruction[] {
    return this.compile(`EXPLAIN ${sql}`).raw().safeIntegers(true).all(values) as Instruction[];
  }

  /** Returns the rows of a pragma about the schema. They are constants of its program, so it need not run. */
  pragmaWithoutLock(pragma: string): Value[][] {
    const registers: Value[] = [];
    return this.explain(`PRAGMA ${pragma}`).flatMap(([, opcode, p1, p2, , p4]) => {
      if (["Integer", "String8", "Null"].includes(opcode)) registers[Number(p2)] = opcode === "Integer" ? p1 : p4;
      return opcode === "ResultRow" ? [registers.slice(Number(p1), Number(p1 + p2))] : [];
    });
  }

  requireOwnFunctions(): void {
    if (OWN_FUNCTIONS.some((name) => this.functions.has(name))) {
      throw new NoImages("the application has replaced functions of SQLite");
    }
  }

  /** Tells whether a read runs no code of the application or an extension, and no volatile function. */
  isPure(sql: string, values: Values): boolean {
    if (!this.functions.size && !this.hasExtensions && !this.hasVirtualTables && !/random/i.test(sql)) return true;
    // The program also shows what views, generated columns and indexes bring in.
    return this.explain(sql, values).every(([, opcode, , , , operand]) => {
      if (opcode === "VOpen") return !this.hasExtensions && !this.hasVirtualTables;
      if (!/^(?:Function|PureFunc|Agg)/.test(opcode)) return true;
      const name = String(operand)
        .toLowerCase()
        .replace(/\([^(]*$/, "");
      const isForeign = this.functions.has(name) || (this.hasExtensions && !OWN_FUNCTIONS.includes(name));
      return !isForeign && !VOLATILE.includes(name);
    });
  }
}

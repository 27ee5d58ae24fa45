// One SQLite connection, and the recording of each run of a statement on it.

import type { AnyFunction } from "../../core/patch";
import { monotonic } from "../../core/real";
import { settings } from "../../core/settings";
import { current } from "../../core/spans";
import { origin } from "../origin";
import { MAX_STATEMENT, SWITCHED_OFF, type Query } from "../queries";
import { shapeOf, WRITES, type Shape } from "../shape";
import { CLOSED, Transaction } from "../transactions";
import { Catalog } from "./catalog";
import { holdsNamed, Images } from "./images";
import { Reader, type NativeDatabase } from "./reader";
import { Repeats } from "./repeats";
import { insertsWithoutColumns } from "./writes";

const MAX_IMAGES_OF_STATEMENT = 1000;
const KEEP_SCHEMA = [...WRITES, "SELECT", "BEGIN", "COMMIT", "END", "SAVEPOINT", "RELEASE"];

/** One run of a statement. Call one of its methods when that has ended. */
export interface Run {
  /** It is missing for a run that gets no event of its own. */
  query?: Query;
  /** `count` is the number of rows that were written or read, if the driver tells. */
  succeed(count?: number): void;
  fail(error: unknown): void;
}

export class Connection {
  readonly reader: Reader;
  readonly catalog: Catalog;
  readonly #transaction = new Transaction("sqlite");
  readonly #repeats = new Repeats(this.#transaction);
  readonly #images: Images;

  constructor(database: NativeDatabase, prepare: AnyFunction) {
    this.reader = new Reader(database, prepare);
    this.catalog = new Catalog(this.reader);
    this.#images = new Images(this.reader, this.catalog);
  }

  /** `whyNoImages` is given if the rows of a write must not be read. */
  begin(statement: string, args: unknown[], whyNoImages?: string): Run {
    const shape = shapeOf(statement, "sqlite");
    const writes = WRITES.includes(shape.operation);
    let began = monotonic();
    const isCounted = (writes || shape.operation === "SELECT") && !shape.isScript;
    const counter = isCounted ? this.#repeats.counter(statement, current(), began) : undefined;
    if (shape.operation === "ROLLBACK" || shape.operation === "SAVEPOINT" || shape.isScript) this.#repeats.settle();
    if (counter?.isFolding || this.#transaction.isRoutine(statement)) {
      return {
        succeed: (count = 0) => {
          const isUncommitted = writes && this.reader.database.inTransaction;
          counter?.count(began, count, isUncommitted);
          if (counter && isUncommitted) this.#repeats.uncommitted.add(counter);
          if (!counter) this.#follow(shape, undefined);
        },
        fail: (error) => this.refuse(statement, args, error),
      };
    }
    const query = this.#transaction.begin(statement, paramsOf(args), origin());
    if (counter) Object.assign(counter, { recorded: counter.recorded + 1, model: query });
    if (writes) {
      const isSpent = (counter?.images ?? 0) >= MAX_IMAGES_OF_STATEMENT;
      const spent = isSpent ? `${MAX_IMAGES_OF_STATEMENT} rows of this statement were kept already` : undefined;
      query.data.no_images = settings.rowImages ? (whyNoImages ?? spent) : SWITCHED_OFF;
      this.#addDetails(query);
      if (!query.data.no_images) this.#images.before(query, args);
      began = monotonic();
    }
    const end = (failed: boolean) => {
      query.span.event.duration_ms ??= monotonic() - began;
      if (writes && counter) counter.images += this.#images.after(query, failed);
    };
    return {
      query,
      succeed: (count) => {
        query.data.row_count = count;
        end(false);
        this.#follow(shape, query);
        if (!writes || shape.isScript) this.#addDetails(query);
        query.finish();
      },
      fail: (error) => {
        end(true);
        this.#fail(query, error);
      },
    };
  }

  /** Records the error of a statement that has no event yet. */
  refuse(statement: string, args: unknown[], error: unknown): void {
    this.#fail(this.#transaction.begin(statement, paramsOf(args), origin()), error);
  }

  close(): void {
    this.#repeats.settle();
    this.#transaction.abandon(CLOSED);
  }

  #follow(shape: Shape, query: Query | undefined): void {
    if (shape.isScript || !KEEP_SCHEMA.includes(shape.operation)) this.catalog.forget();
    const { inTransaction } = this.reader.database;
    if (!inTransaction) this.#repeats.commit();
    if (!inTransaction || shape.isScript) this.#images.locked.clear();
    this.#transaction.follow(query, inTransaction);
  }

  #fail(query: Query, error: unknown): void {
    const { inTransaction } = this.reader.database;
    if (query.shape.isScript) this.catalog.forget();
    if (!inTransaction) this.#repeats.settle();
    this.#images.locked.clear();
    this.#addDetails(query);
    if (!query.writes) this.catalog.forget(); // another connection may yet create a table that is missing
    delete query.data.no_images;
    query.fail(error);
    this.#transaction.followFailure(query, error, inTransaction);
  }

  /** Adds what only the connection knows: the database, the key of a table that is read, and unlisted columns. */
  #addDetails(query: Query): void {
    const { catalog, reader } = this;
    const { schema, table, operation, isScript, lacksColumns } = query.shape;
    const locate = () => {
      const database = catalog.databaseOf(schema, table);
      const key = database && table && operation === "SELECT" ? catalog.columns(database, table).key : undefined;
      return { database: database?.name, primary_key: key };
    };
    try {
      const question = `details ${operation} ${schema ?? ""}\0${table ?? ""}`;
      Object.assign(
        query.data,
        catalog.remember(question, () => reader.quietly(locate)),
      );
      if (isScript || lacksColumns) reader.quietly(() => this.#addColumns(query));
    } catch {
      // The connection is closed or busy, or there is no such table.
    }
  }

  /** Wrong names would have a secret masked as something else, so a table that may have changed gets none. */
  #addColumns({ statement, shape, data }: Query): void {
    const targets = insertsWithoutColumns(statement.slice(0, MAX_STATEMENT));
    const columns = targets.flatMap(({ schema, table, offset }): [string, string[]][] => {
      const isReshaped = shape.isScript && /\b(?:ALTER|DROP)\s+TABLE\b/i.test(statement.slice(offset));
      if (isReshaped || targets.filter((other) => other.table === table).length > 1) return [];
      const database = this.catalog.databaseOf(schema, table);
      const names = database ? this.catalog.columns(database, table).names : [];
      return names.length ? [[table, names]] : [];
    });
    if (shape.isScript && columns.length) data.table_columns = Object.fromEntries(columns);
    if (targets.length === 1) data.columns = columns[0]?.[1];
  }
}

/** The driver takes values one by one or in lists, and those with names in one object. */
function paramsOf(args: unknown[]): unknown {
  return args.length === 1 && holdsNamed(args[0]) ? args[0] : args.flat();
}

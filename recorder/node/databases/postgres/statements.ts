// One statement on a PostgreSQL connection, from the reads before it to its finished event.

import { monotonic } from "../../core/real";
import { settings } from "../../core/settings";
import type { Origin } from "../origin";
import { MAX_IMAGES, MAX_ROWS, NoImages, SWITCHED_OFF, type Query } from "../queries";
import { shapeOf, type Shape } from "../shape";
import { quoteName } from "../tokens";
import { describeTable, mutableFunctions } from "./catalog";
import { ChangeWatch } from "./changes";
import { InsertWatch } from "./inserts";
import type { Parameter, Reading } from "./reads";
import { RowReader } from "./rows";
import type { Session } from "./sessions";
import { rowOf } from "./values";
import type { Watch } from "./watch";
import { NOT_SINGLE, parseWrite } from "./writes";

const LONGEST = 100_000;

/** A message from the server, as pg-protocol has parsed it. */
export type Message =
  | { name: "rowDescription"; fields: { name: string; dataTypeID: number; format: string }[] }
  | { name: "dataRow"; fields: (string | null)[] }
  | { name: "commandComplete"; text: string }
  | { name: "emptyQuery" | "noData" | "notification" }
  | { name: "readyForQuery"; status: string }
  | { name: "parameterStatus"; parameterName: string; parameterValue: string }
  | { name: "error"; severity?: string; code?: string };

/** Drive `before` if `wantsImages`, pass the server's messages to `note`, and then drive `after`. */
export class Statement {
  readonly #shape: Shape;
  #query: Query | undefined;
  #watch: Watch | undefined;
  #began = monotonic();
  #fields: { name: string; dataTypeID: number; format: string }[] | undefined;
  readonly #rows: (string | null)[][] = [];
  #count = 0;
  #tag: string | undefined;
  #answered = false;
  #error: unknown;

  /** `whyNoReads` is given if the recorder must not use the connection around this statement. */
  constructor(
    private readonly session: Session,
    private readonly text: string,
    params: unknown,
    readonly origin: Origin,
    readonly whyNoReads: string | undefined,
    isPipelined: boolean,
  ) {
    this.#shape = shapeOf(text, "postgresql");
    if (session.transaction.isRoutine(text) && !isPipelined) return;
    const query = (this.#query = session.transaction.begin(text, params, origin));
    const { operation } = this.#shape;
    query.writes ||= operation === "TRUNCATE" || (operation === "COPY" && /\bFROM\s+STDIN\b/i.test(text));
    if (query.writes) query.data.no_images = settings.rowImages ? (whyNoReads ?? NOT_SINGLE) : SWITCHED_OFF;
  }

  get wantsImages(): boolean {
    return Boolean(settings.rowImages && !this.whyNoReads && this.#query?.writes && this.#shape.table);
  }

  /** Reads the rows that a write is about to change. */
  *before(parameters: Parameter[], inTransaction: boolean): Reading<void> {
    if (!this.#query) return;
    try {
      const scope = yield* this.#locate(this.#query);
      if (this.text.length > LONGEST) throw new NoImages("the statement is too long");
      const write = parseWrite(this.text);
      const table = yield* describeTable(scope, write.table);
      if (!table?.watchable) throw new NoImages("the table cannot be watched");
      const functions = yield* mutableFunctions(this.session.database ?? "");
      const rows = new RowReader(write, table, parameters);
      const watch: Watch =
        write.operation === "INSERT"
          ? new InsertWatch(write, table, rows, functions)
          : new ChangeWatch(write, table, rows, functions);
      yield* watch.prepare(inTransaction);
      this.#watch = watch;
    } catch (problem) {
      this.#explain(this.#query, problem);
    } finally {
      this.#began = monotonic();
    }
  }

  note(message: Message): void {
    this.#answered ||= ["rowDescription", "commandComplete", "emptyQuery", "noData"].includes(message.name);
    if (message.name === "dataRow") {
      if (this.#count++ < (this.#watch ? MAX_IMAGES : MAX_ROWS)) this.#rows.push(message.fields);
    } else if (message.name === "rowDescription") this.#fields = message.fields;
    else if (message.name === "commandComplete") this.#tag = message.text;
    else if (message.name === "error") this.fail(message);
  }

  fail(error: unknown): void {
    this.#error ??= error;
    const query = (this.#query ??= this.session.transaction.begin(this.text, undefined, this.origin));
    this.#stopClock(query);
    delete query.data.no_images;
    query.fail(error);
  }

  /** Records the result, and reads the rows that a write has changed. */
  *after(inTransaction: boolean): Reading<void> {
    if (!this.#answered && !this.#error) this.fail(new Error("the driver could not convert a parameter"));
    const query = this.#query;
    try {
      this.session.follow(this.text, this.#shape, inTransaction);
      if (query && this.#error) {
        this.session.transaction.followFailure(query, this.#error, inTransaction);
        return;
      }
      if (query) this.#noteResult(query);
      this.session.transaction.follow(query, inTransaction);
      if (query && this.#watch) {
        delete query.data.no_images;
        const labels = this.#fields?.map(({ name }) => name) ?? [];
        const rowCount = Number(query.data.row_count);
        yield* this.#watch.record(query, { rowCount, labels, returned: this.#rows, committed: !inTransaction });
      } else if (query?.span.event.result && !query.writes && this.#shape.table && settings.rowImages) {
        yield* this.#locate(query);
      }
    } catch (problem) {
      if (query) this.#explain(query, problem);
    } finally {
      query?.finish();
    }
  }

  #noteResult(query: Query): void {
    this.#stopClock(query);
    if (this.#shape.isScript) return;
    if (this.#tag === "ROLLBACK" && ["COMMIT", "END"].includes(this.#shape.operation)) {
      query.shape = shapeOf("ROLLBACK", "postgresql");
      query.span.event.name = query.data.operation = "ROLLBACK";
      query.data.reason = "an error had aborted the transaction before its commit";
    }
    // The tag of a cursor counts only its last portion.
    const counted = / (\d+)$/.exec(this.#tag ?? "")?.[1];
    if (this.#fields && (this.#tag || this.#count)) query.data.row_count = this.#count;
    else if (counted) query.data.row_count = Number(counted);
    if (!this.#fields?.every(({ format }) => format === "text")) return;
    const types = this.#fields.map(({ dataTypeID }) => dataTypeID);
    const labels = this.#fields.map(({ name }) => name);
    const rows = this.#rows.slice(0, MAX_ROWS).map((row) => rowOf(row, types));
    query.setRows(labels, rows);
  }

  #stopClock(query: Query): void {
    query.span.event.duration_ms ??= monotonic() - this.#began;
  }

  #explain(query: Query, problem: unknown): void {
    if (!(problem instanceof NoImages)) throw problem;
    if (query.writes) query.data.no_images = problem.message;
  }

  /** Adds the statement's database and what the catalog says of its table, and returns the session's scope. */
  *#locate(query: Query): Reading<string> {
    const scope = yield* this.session.scope();
    const { database, endpoint } = this.session;
    Object.assign(query.data, { database, endpoint: database === endpoint ? undefined : endpoint });
    const names = [this.#shape.schema, this.#shape.table].filter((name) => name !== undefined);
    const spelt = names.map((name) => quoteName(this.text.includes(quoteName(name)) ? name : name.toLowerCase()));
    const table = yield* describeTable(scope, spelt.join("."));
    if (table) {
      Object.assign(query.data, { table: table.name, schema: this.session.schemaOf(table) });
      if (!query.writes) query.data.primary_key = table.key;
      else if (this.#shape.lacksColumns) query.data.columns = table.columns.map(({ name }) => name);
    }
    return scope;
  }
}

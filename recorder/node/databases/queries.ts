// What every database integration records alike: a statement with its rows.

import type { Data, Status } from "../core/event";
import { plainText, snapshot, VALUES } from "../core/snapshot";
import { emit, Span } from "../core/spans";
import { errorText } from "../errors/exceptions";
import { ignoreThrows } from "../core/pauses";
import type { Origin } from "./origin";
import { shapeOf, WRITES, type Shape } from "./shape";
import type { System } from "./tokens";

export const MAX_ROWS = 20;
export const MAX_IMAGES = 100;
export const MAX_TEXT = VALUES.text;
export const MAX_STATEMENT = 16_000;
export const SWITCHED_OFF = "row images are switched off";
const MAX_PARSED = 50_000;

/** A row's values, by column. */
export type Image = Record<string, unknown>;

/** The message says why a write lacks rows before and after. It is stored as `no_images`. */
export class NoImages extends Error {
  constructor(reason: string) {
    super(reason);
    ignoreThrows(true); // until the `readingRows` in which it is thrown has ended
  }
}

/** Runs code that may throw `NoImages`. */
export function readingRows<Result>(work: () => Result): Result {
  try {
    return work();
  } finally {
    ignoreThrows(false);
  }
}

/** One statement. Begin it before the statement runs, and end it with `fail` or `finish`. */
export class Query {
  readonly data: Data;
  readonly span: Span;
  shape: Shape;
  writes: boolean;

  constructor(
    system: System,
    readonly statement: string,
    params: unknown,
    readonly origin: Origin,
  ) {
    const { operation, table } = (this.shape = shapeOf(statement, system));
    this.writes = WRITES.includes(operation);
    this.data = { system, statement: plainText(statement, MAX_STATEMENT), operation, table, caller: origin.caller };
    if (params !== undefined && !(Array.isArray(params) && !params.length)) this.data.params = snapshot(params);
    const name = table ? `${operation} ${plainText(table)}` : operation;
    this.span = new Span("db.query", name, this.data, { within: origin.within ?? null });
  }

  /** Records a row that this write changed. `key` names the columns that identify it. */
  addImage(table: string, key: string[], before: Image | null, after: Image | null): void {
    const operation = before && after ? "UPDATE" : after ? "INSERT" : "DELETE";
    const values = Object.fromEntries(key.map((column) => [column, (after ?? before)?.[column]]));
    const { database, schema } = this.data;
    const data = { table, operation, key: values, database, schema, before, after };
    emit("db.row", `${operation} ${table}`, data, { within: this.span });
  }

  /** Notes the first rows, already copied. The helper finds their columns, for which it needs the whole statement. */
  setRows(labels: string[], rows: unknown[]): void {
    const statement = this.statement.length > MAX_STATEMENT ? this.statement.slice(0, MAX_PARSED) : undefined;
    this.span.event.result = { labels, rows: rows.slice(0, MAX_ROWS), statement };
  }

  /** The error is recorded here, because the application may swallow it. */
  fail(error: unknown): void {
    this.data.error = errorText(error);
    this.finish("error");
  }

  finish(status: Status = "ok"): void {
    this.span.finish(status);
  }
}

/** Returns a column's text as an image holds it. The reads fetch one character more than is kept. */
export function imageText(text: string): string {
  return plainText(text).replace(/<cut: \d+ characters in all>$/, `<cut: over ${MAX_TEXT} characters in all>`);
}

/** Returns `host:port/name`, as all clients name a database's address. The host may be the folder of a socket. */
export function endpoint(host: string, port: number | string, name: string): string {
  const isLoopback = ["", "127.0.0.1", "::1", "[::1]"].includes(host);
  return `${isLoopback ? "localhost" : host.startsWith("/") ? host : host.toLowerCase()}:${port}/${name}`;
}

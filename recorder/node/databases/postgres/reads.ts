// The recorder's own reads. Code that needs some is a generator, so that the driver's callbacks run it at once.

import { NoImages } from "../queries";

/** A parameter as the application sent it to the server. */
export type Parameter = string | Buffer | null;

/** A SELECT of one JSON text. */
export interface Read {
  sql: string;
  values: Parameter[];
}

export type Reading<T> = Generator<Read, T, string | null>;

export function* read<T>(sql: string, values: Parameter[] = []): Reading<T | null> {
  return JSON.parse((yield { sql, values }) ?? "null") as T | null;
}

/** Runs a generator where the connection must not be used. It gets only what is remembered. */
export function withoutReads(reading: Reading<void>): void {
  let step = reading.next();
  while (!step.done) step = reading.throw(new NoImages("the connection is busy"));
}

/** Returns a string as SQL. */
export function literal(text: string): string {
  return `E'${text.replaceAll("\\", "\\\\").replaceAll("'", "''").replaceAll("\0", "")}'`;
}

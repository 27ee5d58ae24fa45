// How each transaction ended, and which writes a rollback undid.

import type { Data } from "../core/event";
import { emit } from "../core/spans";
import { errorText } from "../errors/exceptions";
import type { Origin } from "./origin";
import { Query } from "./queries";
import { ENDS, shapeOf } from "./shape";
import type { System } from "./tokens";

export const CLOSED = "the connection was closed without a commit";
const MAX_WRITES = 1000;
const TAKES_LOCK = /IMMEDIATE|EXCLUSIVE/i;

/** Those with writes that are not committed yet. */
const open = new Set<Transaction>();

/** Records that the writes which are still uncommitted are lost, as the process ends. */
export function abandonAll(): void {
  for (const transaction of open) transaction.abandon("the connection was dropped without a commit");
}

/** The uncommitted writes of one connection. Each of its queries is given `database`. */
export class Transaction {
  database: string | undefined;
  #writes: Query[] = [];
  #savepoints: { name: string; writes: number }[] = [];
  #triedToWrite = false;
  /** The error of the statement before, which is why a rollback follows. */
  #lastError: string | undefined;

  constructor(private readonly system: System) {}

  /** Tells whether a statement is a BEGIN that takes no lock, or the end of a transaction without writes. */
  isRoutine(statement: string): boolean {
    const { operation, savepoint, isScript } = shapeOf(statement, this.system);
    if (isScript) return false;
    if (operation === "BEGIN" || operation === "START") return !TAKES_LOCK.test(statement);
    return ENDS.includes(operation) && savepoint === undefined && !this.#triedToWrite;
  }

  begin(statement: string, params: unknown, origin: Origin): Query {
    const query = new Query(this.system, statement, params, origin);
    query.data.database = this.database;
    if (query.shape.operation === "ROLLBACK" && this.#lastError) query.data.reason = `after ${this.#lastError}`;
    return query;
  }

  /** Takes note of a statement that has succeeded, before its event is finished. */
  follow(query: Query | undefined, stillOpen: boolean): void {
    this.#lastError = undefined;
    if (query) this.#note(query, stillOpen);
    if (stillOpen) return;
    const statement = query?.shape.operation === "COMMIT" || query?.shape.operation === "END" ? query : undefined;
    for (const writes of byBundle(this.#writes)) {
      if (writes[0].span.cid !== statement?.span.cid) this.#emitOutcome(writes[0], "COMMIT", {});
    }
    this.#reset();
  }

  /** Takes note of a statement that has failed. */
  followFailure(query: Query, error: unknown, stillOpen: boolean): void {
    this.#triedToWrite ||= query.writes;
    this.#lastError ??= errorText(error);
    if (!stillOpen) this.abandon("an error ended the transaction");
  }

  /** Records that the transaction is gone, although the application did not roll it back. */
  abandon(reason: string): void {
    this.#undo(0, undefined, reason);
    this.#reset();
  }

  #note(query: Query, stillOpen: boolean): void {
    const { operation, savepoint } = query.shape;
    if (query.writes) {
      this.#triedToWrite = true;
      query.data.in_transaction = stillOpen;
      if (stillOpen && (this.#writes.length < MAX_WRITES || query.data.folded)) this.#writes.push(query);
      if (stillOpen) open.add(this);
    }
    const place = this.#savepoints.findLastIndex(({ name }) => name === savepoint);
    if (operation === "SAVEPOINT") this.#savepoints.push({ name: savepoint ?? "", writes: this.#writes.length });
    else if (operation === "RELEASE" && place >= 0) this.#savepoints.length = place;
    else if (operation === "ROLLBACK" || operation === "ABORT") {
      const start = savepoint === undefined ? 0 : (this.#savepoints[place]?.writes ?? this.#writes.length);
      if (place >= 0) this.#savepoints.length = place + 1;
      this.#undo(start, query, "other work shared the connection");
    }
  }

  #undo(start: number, rollback: Query | undefined, reason: string): void {
    for (const writes of byBundle(this.#writes.splice(start))) {
      const ids = writes.map((write) => write.span.id);
      if (rollback?.span.cid === writes[0].span.cid) rollback.data.rolled_back = ids;
      else this.#emitOutcome(writes[0], "ROLLBACK", { rolled_back: ids, reason });
    }
  }

  #reset(): void {
    [this.#writes, this.#savepoints, this.#triedToWrite, this.#lastError] = [[], [], false, undefined];
    open.delete(this);
  }

  /** Puts the outcome in the bundle of a write, which may not be the current one. */
  #emitOutcome(write: Query, operation: string, details: Data): void {
    const data = { system: this.system, operation, database: write.data.database, ...details };
    emit("db.query", operation, data, { within: write.origin.within ?? null, cid: write.span.cid, status: "ok" });
  }
}

function byBundle(writes: Query[]): Iterable<[Query, ...Query[]]> {
  const groups = new Map<string, [Query, ...Query[]]>();
  for (const write of writes) {
    const group = groups.get(write.span.cid);
    if (group) group.push(write);
    else groups.set(write.span.cid, [write]);
  }
  return groups.values();
}

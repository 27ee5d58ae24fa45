// A statement that repeats very often in one run is only counted, and one event stands for all those runs of it.

import { monotonic, now } from "../../core/real";
import type { Span } from "../../core/spans";
import type { Origin } from "../origin";
import type { Query } from "../queries";
import type { Transaction } from "../transactions";

/** How often a statement is recorded whole within one window. */
const MAX_RECORDED = 300;
const WINDOW_MS = 60_000;
const MAX_STATEMENTS = 2000;

interface Tally {
  runs: number;
  rows: number;
  milliseconds: number;
  /** When the first of the runs began. */
  began: number;
}

/** The counters that have runs to report. */
const open = new Set<Counter>();

export function releaseAll(): void {
  for (const counter of open) counter.release();
}

export class Counter {
  recorded = 0;
  images = 0;
  /** The latest run that was recorded whole. */
  model: Query | undefined;
  #committed: Tally | undefined;
  #uncommitted: Tally | undefined;

  constructor(private readonly transaction: Transaction) {}

  get isFolding(): boolean {
    return this.recorded >= MAX_RECORDED;
  }

  count(began: number, rows: number, isUncommitted: boolean): void {
    const run = { runs: 1, rows, milliseconds: monotonic() - began, began };
    if (isUncommitted) this.#uncommitted = sum(this.#uncommitted, run);
    else this.#committed = sum(this.#committed, run);
    if (!open.has(this)) this.model?.origin.within?.root.hold(() => this.release());
    open.add(this);
  }

  commit(): void {
    if (this.#uncommitted) this.#committed = sum(this.#committed, this.#uncommitted);
    this.#uncommitted = undefined;
  }

  /** Gives the uncommitted runs an event of their own, which a rollback can name. */
  settle(): void {
    this.#record(this.#uncommitted, true);
    this.#uncommitted = undefined;
  }

  release(): void {
    this.#record(this.#committed, false);
    this.#committed = undefined;
    this.settle();
    open.delete(this);
  }

  #record(tally: Tally | undefined, inTransaction: boolean): void {
    if (!tally || !this.model) return;
    const query = this.transaction.begin(this.model.statement, undefined, this.model.origin);
    Object.assign(query.span.event, {
      ts: now() - (monotonic() - tally.began) / 1000,
      duration_ms: tally.milliseconds,
    });
    Object.assign(query.data, { folded: tally.runs, database: this.model.data.database });
    if (query.writes) {
      const reason = `the statement had already run ${MAX_RECORDED} times`;
      Object.assign(query.data, { row_count: tally.rows, in_transaction: false, no_images: reason });
      if (inTransaction) this.transaction.follow(query, true);
    }
    query.finish();
  }
}

function sum(tally: Tally | undefined, more: Tally): Tally {
  if (!tally) return more;
  tally.runs += more.runs;
  tally.rows += more.rows;
  tally.milliseconds += more.milliseconds;
  return tally;
}

/** The counters of one connection, apart for each request or other run. */
export class Repeats {
  /** The folded writes that have run in the open transaction. */
  readonly uncommitted = new Set<Counter>();
  readonly #runs = new WeakMap<Span | Repeats, { ends: number; counters: Map<string, Counter> }>();

  constructor(private readonly transaction: Transaction) {}

  counter(statement: string, within: Origin["within"], time: number): Counter {
    let run = this.#runs.get(within?.root ?? this);
    if (!run || time > run.ends || run.counters.size >= MAX_STATEMENTS) {
      run?.counters.forEach((counter) => counter.release());
      this.#runs.set(within?.root ?? this, (run = { ends: time + WINDOW_MS, counters: new Map<string, Counter>() }));
    }
    let counter = run.counters.get(statement);
    if (!counter) run.counters.set(statement, (counter = new Counter(this.transaction)));
    return counter;
  }

  commit(): void {
    for (const counter of this.uncommitted) counter.commit();
    this.uncommitted.clear();
  }

  /** Hands the uncommitted runs to the transaction, before something that may undo them or some of them. */
  settle(): void {
    for (const counter of this.uncommitted) counter.settle();
    this.uncommitted.clear();
  }
}

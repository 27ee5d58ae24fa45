// mysql2: every query and execution is a command that its connection runs. Writes have no images.

import { attempt, guarded } from "../core/guard";
import { onLoad, patch, type AnyFunction } from "../core/patch";
import { isObject, snapshot, stored } from "../core/snapshot";
import { runWithin } from "../core/spans";
import { callFrom, followPool, origin, type Origin } from "./origin";
import { endpoint, MAX_ROWS, type Query } from "./queries";
import { shapeOf } from "./shape";
import { parse, unquote } from "./tokens";
import { CLOSED, Transaction } from "./transactions";

const IN_TRANSACTION = 1;
const DEADLOCK = 1213;
const STATEMENTS = ["query", "execute"];
const END_SESSION = ["quit", "change_user", "reset_connection"];

interface Connection {
  config: { host?: string; port: number; socketPath?: string; database?: string; queryFormat?: unknown };
}

interface Command {
  sql?: string;
  /** The text of a `Prepare`. */
  query?: string;
  statement?: { query: string };
  values?: unknown;
  onResult?: AnyFunction;
}

class Session {
  readonly transaction = new Transaction("mysql");
  inTransaction = false;
  /** The database that a USE chose. */
  database: string | undefined;

  constructor(private readonly config: Connection["config"]) {}

  endpoint(schema?: string): string {
    const { socketPath, host = "", port, database = "" } = this.config;
    return endpoint(socketPath ?? host, port, schema ?? this.database ?? database);
  }

  end(): void {
    this.transaction.abandon(CLOSED);
    [this.inTransaction, this.database] = [false, undefined];
  }
}

/** One command, from when it is queued. */
class Call {
  #query: Query | undefined;
  #statement: string | undefined;
  #labels: string[] | undefined;
  #rows: unknown[] = [];
  #count = 0;
  #header: unknown;

  /** `template` is the statement before the driver has put the values into it. */
  constructor(
    private readonly session: Session,
    private readonly command: Command,
    readonly origin: Origin,
    private readonly template: string | undefined,
  ) {}

  /** A prepared statement is recorded when it is executed, unless the server refuses it. */
  begin(): void {
    const { command, session } = this;
    const isFormatted = command.constructor.name === "Query";
    this.#statement = isFormatted ? (this.template ?? command.sql) : command.statement?.query;
    if (this.#statement === undefined || session.transaction.isRoutine(this.#statement)) return;
    this.#query = this.#open(this.#statement, isFormatted && !this.template ? undefined : command.values);
  }

  /** Takes an event of a command without a callback. */
  hear(event: unknown, value: unknown): void {
    if (event === "error") this.fail(value);
    else if (event === "end") this.succeed();
    else if (event === "fields") this.#labels ??= labelsOf(value);
    else if (event === "result" && (!this.#labels || isHeader(value))) this.#header = value;
    else if (event === "result" && this.#count++ < MAX_ROWS) this.#rows.push(snapshot(value));
  }

  /** Takes the arguments of a callback. A procedure or a script gives lists of results and of their fields. */
  answer(error: unknown, result: unknown, fields: unknown): void {
    if (error) return this.fail(error);
    const isSeveral = Array.isArray(fields) && !fields.every((field) => isObject(field) && !Array.isArray(field));
    const results = isSeveral || (!fields && Array.isArray(result)) ? (result as unknown[]) : [result];
    const [first] = results;
    this.#header = results.findLast(isHeader);
    if (Array.isArray(first)) {
      this.#labels = labelsOf(isSeveral ? fields[0] : fields);
      [this.#rows, this.#count] = [first.slice(0, MAX_ROWS).map((row) => snapshot(row)), first.length];
    }
    this.succeed();
  }

  succeed(): void {
    const [statement, query, { session }] = [this.#statement, this.#query, this];
    this.#statement = this.#query = undefined;
    if (statement === undefined) return;
    const { operation, isScript } = shapeOf(statement, "mysql");
    if (operation === "USE") session.database = unquote(parse(statement, "mysql")[1]?.text ?? "");
    // Beginning a transaction commits the one that is open.
    if (operation === "BEGIN" || operation === "START") session.transaction.follow(undefined, false);
    if (this.#header) session.inTransaction = Boolean(Number(stored(this.#header, "serverStatus")) & IN_TRANSACTION);
    session.transaction.follow(query, session.inTransaction);
    if (!query) return;
    if (!isScript) query.data.row_count = this.#labels ? this.#count : stored(this.#header, "affectedRows");
    if (!isScript && this.#labels) query.setRows(this.#labels, this.#rows);
    if (query.writes) query.data.no_images = "MySQL's rows are not read in Node";
    query.finish();
  }

  fail(error: unknown): void {
    const statement = this.#statement ?? this.command.query;
    if (statement === undefined) return;
    const query = this.#query ?? this.#open(statement, undefined);
    this.#statement = this.#query = undefined;
    query.fail(error);
    if (stored(error, "errno") === DEADLOCK || stored(error, "fatal")) this.session.inTransaction = false;
    this.session.transaction.followFailure(query, error, this.session.inTransaction);
  }

  #open(statement: string, values: unknown): Query {
    const { session } = this;
    session.transaction.database = session.endpoint(shapeOf(statement, "mysql").schema);
    return session.transaction.begin(statement, values, this.origin);
  }
}

const sessions = new WeakMap<Connection, Session>();
const calls = new WeakMap<Command, Call>();
/** The statement of the call of `query` that is in progress. */
let template: unknown;

export function install(): void {
  // Releases before 3.11.5 have no folder `base`.
  for (const folder of ["mysql2/lib/base", "mysql2/lib"]) {
    onLoad(`${folder}/connection.js`, ({ prototype }: { prototype: object }) => patchConnection(prototype));
    onLoad(`${folder}/pool.js`, ({ prototype }: { prototype: object }) => {
      followPool(prototype, "getConnection", ["query", "execute"]);
    });
  }
  for (const name of STATEMENTS) {
    onLoad(`mysql2/lib/commands/${name}.js`, ({ prototype }: { prototype: object }) => patchCommand(prototype));
  }
  for (const name of END_SESSION) {
    onLoad(`mysql2/lib/commands/${name}.js`, ({ prototype }: { prototype: object }) => {
      patch(prototype, "start", (original) => {
        return function (this: Command, ...args: [unknown, Connection]) {
          attempt(() => sessions.get(args[1])?.end());
          return original.apply(this, args);
        };
      });
    });
  }
}

function patchConnection(prototype: object): void {
  patch(prototype, "query", (original) => {
    return function (this: Connection, ...args: unknown[]) {
      template = typeof args[0] === "string" ? args[0] : stored(args[0], "sql");
      try {
        return original.apply(this, args);
      } finally {
        template = undefined;
      }
    };
  });
  patch(prototype, "addCommand", (original) => {
    return function (this: Connection, ...args: [Command]) {
      watch(this, args[0]);
      return callFrom(undefined, original, this, args);
    };
  });
  for (const method of ["close", "_notifyError"]) {
    patch(prototype, method, (original) => {
      return function (this: Connection, ...args: unknown[]) {
        attempt(() => sessions.get(this)?.end());
        return original.apply(this, args);
      };
    });
  }
}

/** An error is made in the driver's handling of a packet, so no wrapper may be on the stack there. */
function patchCommand(prototype: object): void {
  patch(prototype, "start", (original) => {
    return function (this: Command, ...args: [unknown, Connection]) {
      attempt(() => calls.get(this)?.begin());
      return original.apply(this, args);
    };
  });
  patch(prototype, "emit", (original) => {
    return function (this: Command, ...args: unknown[]) {
      const call = this.onResult ? undefined : calls.get(this);
      if (!call) return original.apply(this, args);
      attempt(() => call.hear(args[0], args[1]));
      return runWithin(call.origin.within, () => original.apply(this, args));
    };
  });
}

const watch = guarded((connection: Connection, command: Command) => {
  if (!["Query", "Execute", "Prepare"].includes(command.constructor.name)) return;
  const session = sessions.get(connection) ?? new Session(connection.config);
  sessions.set(connection, session);
  const isPlain = typeof template === "string" && !connection.config.queryFormat && fits(template, command.values);
  const call = new Call(session, command, origin(), isPlain ? (template as string) : undefined);
  calls.set(command, call);
  const { onResult } = command;
  if (!onResult) return;
  command.onResult = function (this: unknown, ...args: [unknown, unknown, unknown]) {
    attempt(() => call.answer(...args));
    // The queries of the application's callback belong to the same request.
    return runWithin(call.origin.within, () => onResult.apply(this, args));
  };
});

/** The driver expands lists, objects and `??`. Then only the finished statement tells which column a value is for. */
function fits(statement: string, values: unknown): boolean {
  const isSingle = (value: unknown) => !isObject(value) || value instanceof Date || Buffer.isBuffer(value);
  return Array.isArray(values) && values.every(isSingle) && !statement.includes("??");
}

function labelsOf(fields: unknown): string[] | undefined {
  return Array.isArray(fields) ? (fields as { name: string }[]).map(({ name }) => name) : undefined;
}

function isHeader(result: unknown): boolean {
  return isObject(result) && stored(stored(result, "constructor"), "name") === "ResultSetHeader";
}

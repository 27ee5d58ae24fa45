// What the recorder knows of one connection: its database, how it resolves names, and its transaction.

import { newEventId } from "../../core/ids";
import { NoImages } from "../queries";
import { ENDS, WRITES, type Shape } from "../shape";
import { Transaction } from "../transactions";
import { clusterId, forgetCatalog, type Table } from "./catalog";
import { read, type Reading } from "./reads";

const SCOPE = `SELECT json_build_array(
  pg_postmaster_start_time()::text, current_setting('port'), oid::text, current_user, current_schemas(true)::text
)::text FROM pg_database WHERE datname = current_database()`;
const KEEP_SCOPE = [...WRITES, ...ENDS, "BEGIN", "START", "SAVEPOINT", "RELEASE", "SHOW", "COPY"];

export class Session {
  readonly transaction = new Transaction("postgresql");
  /** The database's identity, once the server has told it. */
  database: string | undefined;
  readonly #id = newEventId();
  #scope: string | undefined;
  #changedScope = false;
  #changedCatalog = false;

  constructor(readonly endpoint: string) {
    this.transaction.database = endpoint;
  }

  /** Returns a text that is equal for sessions that mean the same table by the same name. */
  *scope(): Reading<string> {
    if (this.#scope) return this.#scope;
    const answer = yield* read<[string, string, string, string, string]>(SCOPE);
    if (!answer) throw new NoImages("the server does not name its database");
    const [started, port, oid, role, searchPath] = answer;
    if (!this.database) {
      const cluster = yield* clusterId(`${this.endpoint} ${started}`);
      // The port tells a server from one that was started on a copy of its files.
      this.transaction.database = this.database = cluster ? `${cluster}:${port}/${oid}` : this.endpoint;
    }
    this.#scope = [this.database, role, searchPath, searchPath.includes("pg_temp_") ? this.#id : ""].join("\0");
    return this.#scope;
  }

  /** Names a table's schema. The server gives a temporary one to later sessions too, so it is made unique. */
  schemaOf(table: Table): string {
    return table.schema.startsWith("pg_temp_") ? `pg_temp_${this.#id}` : table.schema;
  }

  /** Forgets what a statement that has run, or the end of its transaction, may have changed. */
  follow(statement: string, shape: Shape, inTransaction: boolean): void {
    if (mayChangeScope(statement, shape)) {
      this.#changedScope = true;
      this.#changedCatalog ||= /\b(?:CREATE|ALTER|DROP)\s/i.test(statement);
    } else if (inTransaction && !ENDS.includes(shape.operation)) return;
    if (this.#changedScope) this.#scope = undefined;
    if (this.#changedCatalog) forgetCatalog();
    if (!inTransaction) this.#changedScope = this.#changedCatalog = false;
  }
}

function mayChangeScope(statement: string, { operation, table, isScript }: Shape): boolean {
  if (isScript || /set_config/i.test(statement)) return true;
  // A function may choose a tenant's schema.
  return operation === "SELECT" ? !table && statement.includes("(") : !KEEP_SCOPE.includes(operation);
}

// pg: its client, its pool, and whatever is submitted to a client, such as a cursor.

import { attempt, guarded } from "../../core/guard";
import { onLoad, patch } from "../../core/patch";
import { isObject, stored } from "../../core/snapshot";
import { runWithin } from "../../core/spans";
import { callFrom, followPool, origin, type Origin } from "../origin";
import { endpoint } from "../queries";
import { Session } from "./sessions";
import { Statement } from "./statements";
import { Wire, type Connection } from "./wire";

/** The reads count towards a `query_timeout`, so one below this rules them out. */
const SHORT_TIMEOUT_MS = 2000;
/** What Knex asks for itself on a new connection. */
const HOUSEKEEPING = "select version();";

interface Client {
  connection: Connection;
  connectionParameters: { host?: string; port: number; database?: string; query_timeout?: number | false };
  pipeline?: boolean;
  _queryQueue?: object[];
  queryQueue: object[];
}

interface Call {
  client: Client;
  origin: Origin;
  timeout: unknown;
}

const wires = new WeakMap<Connection, Wire>();
const calls = new WeakMap<object, Call>();
/** The call of `query` that has not reached the client's queue yet. */
let calling: Call | undefined;

export function install(): void {
  onLoad("pg/lib/connection.js", ({ prototype }: { prototype: object }) => patchConnection(prototype));
  onLoad("pg/lib/client.js", ({ prototype }: { prototype: object }) => patchClient(prototype));
  onLoad("pg-pool/index.js", ({ prototype }: { prototype: object }) => followPool(prototype, "connect", ["query"]));
}

function wireOf(connection: Connection): Wire {
  const wire = wires.get(connection) ?? new Wire(connection);
  wires.set(connection, wire);
  return wire;
}

function patchConnection(prototype: object): void {
  for (const method of ["_send", "flush"]) {
    patch(prototype, method, (original) => {
      return function (this: Connection, bytes?: Buffer) {
        const send = () => original.call(this, bytes);
        return wireOf(this).holds(bytes, send) || send();
      };
    });
  }
  patch(prototype, "emit", (original) => {
    return function (this: Connection, ...received: unknown[]) {
      let result: unknown = true;
      for (const { args, origin } of attempt(() => wireOf(this).receive(received)) ?? [{ args: received }]) {
        // The application's callbacks run from here, and their queries belong to the same request.
        result = origin ? runWithin(origin.within, () => original.apply(this, args)) : original.apply(this, args);
      }
      return result;
    };
  });
}

function patchClient(prototype: object): void {
  patch(prototype, "query", (original) => {
    return function (this: Client, ...args: unknown[]) {
      calling = attempt(() => ({ client: this, origin: origin(), timeout: stored(args[0], "query_timeout") }));
      try {
        return callFrom(undefined, original, this, args);
      } finally {
        calling = undefined;
      }
    };
  });
  patch(prototype, "end", (original) => {
    return function (this: Client, ...args: unknown[]) {
      attempt(() => wires.get(this.connection)?.release());
      return original.apply(this, args);
    };
  });
  patch(prototype, "_pulseQueryQueue", (original) => {
    return function (this: Client) {
      noteQueued(this);
      return original.call(this);
    };
  });
}

const noteQueued = guarded((client: Client) => {
  const query = calling?.client === client ? (client._queryQueue ?? client.queryQueue).at(-1) : undefined;
  if (!query || !calling) return;
  calls.set(query, calling);
  calling = undefined;
  let owner: unknown = query;
  while (isObject(owner) && !Object.hasOwn(owner, "submit")) owner = Object.getPrototypeOf(owner);
  patch(owner, "submit", (original) => {
    return function (this: object, ...args: [Connection]) {
      const statement = begin(this, args[0]);
      let error: unknown = "the driver refused the statement";
      try {
        return (error = original.apply(this, args));
      } finally {
        if (statement) attempt(() => wireOf(args[0]).submitted(statement, error));
      }
    };
  });
});

const begin = guarded((query: object, connection: Connection): Statement | undefined => {
  const call = calls.get(query);
  calls.delete(query);
  const source = stored(query, "cursor") ?? query; // a stream wraps a cursor
  const text = stored(source, "text") ?? stored(stored(connection, "parsedStatements"), String(stored(query, "name")));
  if (!call || (text === HOUSEKEEPING && !call.client.pipeline)) return undefined;
  const wire = wireOf(connection);
  const { host = "", port, database = "" } = call.client.connectionParameters;
  wire.session ??= new Session(endpoint(host, port, database));
  const reason = wire.whyNoReads ?? whyNoReads(call, query);
  const sql = typeof text === "string" ? text : "";
  const values = stored(source, "values") ?? undefined;
  const statement = new Statement(wire.session, sql, values, call.origin, reason, Boolean(call.client.pipeline));
  wire.submitting(statement);
  return statement;
});

function whyNoReads({ client, timeout }: Call, query: object): string | undefined {
  if (client.pipeline) return "the statement is part of a pipeline";
  if (!stored(query, "requiresPreparation") || stored(query, "rows"))
    return "the statement belongs to a cursor or a stream";
  if (stored(query, "binary")) return "the client asks for binary results";
  const limit = Number(timeout || client.connectionParameters.query_timeout);
  return limit > 0 && limit < SHORT_TIMEOUT_MS ? "the reads could use up the query's timeout" : undefined;
}

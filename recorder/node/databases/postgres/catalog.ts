// Reads tables and functions from the server's catalog, and keeps them for a minute.

import { monotonic } from "../../core/real";
import { NoImages } from "../queries";
import { read, type Reading } from "./reads";

const CACHE_MS = 60_000;
const MAX_CACHED = 4096;
const TABLE = `
WITH t AS (SELECT oid, relname, relnamespace, relkind, relhasrules FROM pg_class WHERE oid = to_regclass($1)),
a AS (
  SELECT attname, attnum, json_build_object('name', attname, 'type', format_type(atttypid, NULL),
    'exactType', format_type(atttypid, atttypmod), 'generated', attgenerated <> '', 'fallback',
    CASE WHEN attidentity = '' AND attgenerated = '' THEN coalesce(pg_get_expr(adbin, adrelid), 'NULL') END) facts
  FROM t JOIN pg_attribute ON attrelid = t.oid LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
  WHERE attnum > 0 AND NOT attisdropped),
c AS (
  SELECT (SELECT relname FROM pg_class WHERE oid = indexrelid) AS name, indisprimary,
    ARRAY(SELECT attname FROM unnest(indkey::int2[]) WITH ORDINALITY u(attnum, place) JOIN a USING (attnum)
      WHERE place <= indnkeyatts ORDER BY place) k
  FROM pg_index, t WHERE indrelid = t.oid AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL)
SELECT json_build_object(
  'name', relname, 'schema', (SELECT nspname FROM pg_namespace n WHERE n.oid = relnamespace),
  'watchable', relkind IN ('r', 'p') AND NOT relhasrules,
  'hasTriggers', EXISTS (SELECT FROM pg_trigger WHERE tgrelid = t.oid AND NOT tgisinternal),
  'columns', coalesce((SELECT json_agg(facts ORDER BY attnum) FROM a), '[]'),
  'key', coalesce((SELECT k FROM c WHERE indisprimary), '{}'),
  'unique', coalesce((SELECT json_object_agg(name, k) FROM c), '{}'),
  'sequence', (SELECT seqrelid::bigint FROM pg_sequence WHERE seqcache = 1 AND seqincrement > 0 AND seqrelid = (
    SELECT to_regclass(pg_get_serial_sequence($1, k[1])) FROM c WHERE indisprimary AND cardinality(k) = 1)
    AND has_sequence_privilege(seqrelid, 'SELECT, USAGE'))
)::text FROM t`;
const FUNCTIONS = `
SELECT json_object_agg(name, volatile)::text FROM (
  SELECT upper(proname) AS name, bool_or(provolatile = 'v') AS volatile FROM pg_proc WHERE provolatile <> 'i' GROUP BY 1
) f`;
const CLUSTER = "SELECT to_json(to_hex(system_identifier))::text FROM pg_control_system()";

/** A column's types and default are SQL. */
export interface Column {
  name: string;
  type: string;
  /** The type with its length or precision. */
  exactType: string;
  /** The default. It is null for an identity column and a generated one. */
  fallback: string | null;
  generated: boolean;
}

export interface Table {
  name: string;
  schema: string;
  /** It stores rows, and no rule rewrites its statements. */
  watchable: boolean;
  hasTriggers: boolean;
  columns: Column[];
  key: string[];
  /** The columns of each unique index, by its name, which is also that of its constraint. */
  unique: Record<string, string[]>;
  /** The OID of the sequence that fills the key, if it may be read and gives out its values in rising order. */
  sequence: number | null;
}

/** The names, in capitals, of the functions that are not immutable, each with whether it is volatile. */
export type Functions = Record<string, boolean>;

const cache = new Map<string, { expiry: number; answer: unknown }>();

/** Finds the table that a name, as SQL, stands for. Sessions with an equal `scope` resolve names alike. */
export function describeTable(scope: string, name: string): Reading<Table | null> {
  return remembered(`table ${name} ${scope}`, read<Table>(TABLE, [name]));
}

export function* mutableFunctions(database: string): Reading<Functions> {
  return (yield* remembered(`functions ${database}`, read<Functions>(FUNCTIONS))) ?? {};
}

/** Returns the id that a server shares with its replicas, or null if it does not tell. */
export function clusterId(server: string): Reading<string | null> {
  function* ask(): Reading<string | null> {
    try {
      return yield* read<string>(CLUSTER);
    } catch (problem) {
      if (problem instanceof NoImages) return null; // remembered too, since each refusal is a line in the server's log
      throw problem;
    }
  }
  return remembered(`cluster ${server}`, ask());
}

/** Drops all answers, because a table or function may have changed. */
export function forgetCatalog(): void {
  cache.clear();
}

function* remembered<T>(key: string, reading: Reading<T>): Reading<T> {
  const known = cache.get(key);
  if (known && monotonic() < known.expiry) return known.answer as T;
  const answer = yield* reading;
  if (cache.size > MAX_CACHED) forgetCatalog();
  cache.set(key, { expiry: monotonic() + CACHE_MS, answer });
  return answer;
}

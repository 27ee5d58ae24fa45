// The tables that a write reaches through triggers and foreign key actions, as the schema tells.
// EXPLAIN of the write would tell more simply, but it sets `changes()` to 0.

import { NoImages } from "../queries";
import { find, parse, quoteName, split, textOf } from "../tokens";
import type { Catalog } from "./catalog";
import type { Reader } from "./reader";
import { lower, type Table } from "./tables";
import { nameOf, parseWrite, type Write } from "./writes";

/** `tables` includes the write's own if something writes to that again. */
export interface Effects {
  tables: Table[];
  hasTriggers: boolean;
}

/** An operation on a table, with the columns that an UPDATE sets. Names are in lower case. */
interface Step {
  table: string;
  operation: string;
  columns: string[];
}

/** Returns what a write to a table or view reaches within its own database. */
export function findEffects(reader: Reader, catalog: Catalog, schema: string, write: Write): Effects {
  const describe = (name: string) => {
    try {
      return catalog.table(schema, name);
    } catch (problem) {
      if (problem instanceof NoImages) return null;
      throw problem;
    }
  };
  const definitions = (database: string, type: string) =>
    reader
      .rows(`SELECT tbl_name, sql FROM ${quoteName(database)}.sqlite_master WHERE type = :type`, { type })
      .map(([name, sql]) => ({ table: lower(name), sql: String(sql) }));
  const steps = new Map(stepsOf(write, describe(write.table)).map((step) => [keyOf(step), step]));

  return catalog.remember(`effects ${schema} ${[...steps.keys()].join()}`, () => {
    const databases = catalog.databases().filter((database) => [schema, "temp"].includes(database.schema));
    const triggers = databases.flatMap((database) => definitions(database.schema, "trigger"));
    const tables = reader.value("PRAGMA foreign_keys") ? definitions(schema, "table") : [];
    const children = tables.flatMap(
      ({ table, sql }) => (/\bON\s+(?:DELETE|UPDATE)\b/i.test(sql) && describe(table)) || [],
    );
    const reached = new Set<string>();
    let hasTriggers = false;
    // The map grows as it is walked.
    for (const step of steps.values()) {
      const bodies = triggers.filter(({ table }) => table === step.table).map(({ sql }) => fired(sql, step));
      hasTriggers ||= bodies.some(Boolean);
      const caused = [
        ...bodies.flatMap((body) => body ?? []).flatMap((other) => stepsOf(other, describe(other.table))),
        ...children.flatMap((child) => actions(child, step, describe(step.table))),
      ];
      for (const other of caused) {
        reached.add(other.table);
        steps.set(keyOf(other), other);
      }
    }
    return { tables: [...reached].flatMap((name) => describe(name) ?? []), hasTriggers };
  });
}

function keyOf({ table, operation, columns }: Step): string {
  return [table, operation, ...columns].join("\0");
}

function stepsOf({ table, operation, assigned, resolution }: Write, definition: Table | null): Step[] {
  const columns = [...assigned.keys()];
  const steps = [{ table, operation, columns: operation === "UPDATE" ? columns : [] }];
  if (operation === "INSERT" && columns.length) steps.push({ table, operation: "UPDATE", columns });
  const replaces = operation !== "DELETE" && (resolution === "REPLACE" || definition?.resolvesConflicts);
  return replaces ? [...steps, { table, operation: "DELETE", columns: [] }] : steps;
}

/** Returns the writes in a trigger's body, or undefined if the step does not fire it. */
function fired(trigger: string, step: Step): Write[] | undefined {
  const all = parse(trigger, "sqlite");
  const tokens = all.slice(find(all, "INSERT", "UPDATE", "DELETE"));
  const columns = split(tokens.slice(2, find(tokens, "ON"))).map(([name]) => nameOf(name));
  if (tokens[0]?.word !== step.operation) return undefined;
  if (columns.length && !columns.some((column) => step.columns.includes(column))) return undefined;
  return split(tokens.slice(find(tokens, "BEGIN") + 1), ";")
    .filter(([{ word }]) => ["INSERT", "REPLACE", "UPDATE", "DELETE"].includes(word))
    .flatMap((statement) => parseWrite(textOf(trigger, statement)) ?? []);
}

/** Returns what a table's foreign keys do to it when their parent table is written to. */
function actions(child: Table, step: Step, parent: Table | null): Step[] {
  const table = lower(child.name);
  return child.foreignKeys.flatMap((key): Step[] => {
    if (!parent || key.parent !== step.table) return [];
    const referred = key.parentColumns.length ? key.parentColumns : parent.key;
    const deletes = step.operation === "DELETE";
    if (!deletes && !referred.some((column) => step.columns.includes(lower(column)))) return [];
    const action = deletes ? key.onDelete : key.onUpdate;
    if (deletes && action === "CASCADE") return [{ table, operation: "DELETE", columns: [] }];
    return /^(?:CASCADE|SET )/.test(action) ? [{ table, operation: "UPDATE", columns: key.columns.map(lower) }] : [];
  });
}

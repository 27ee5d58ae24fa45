// The parts of SQLite's statements that tell which rows they write.

import { cached } from "../cache";
import { MAX_IMAGES } from "../queries";
import { find, parse, replaceTokens, split, textOf, unquote, type Token } from "../tokens";

const RESOLUTIONS = ["REPLACE", "IGNORE", "FAIL", "ABORT", "ROLLBACK"];

/** An INSERT, UPDATE or DELETE. Names are in lower case, and pieces of SQL have the placeholders `:p0`, `:p1`... */
export interface Write {
  /** For each placeholder, the name of its value or its place among the values that have none. */
  placeholders: (string | number)[];
  operation: string;
  schema?: string;
  table: string;
  alias: string;
  /** The WITH clause. */
  prefix: string;
  /** What happens on a conflict, such as REPLACE or IGNORE. It is empty if the statement does not say. */
  resolution: string;
  /** The columns that an UPDATE or upsert sets, each with its expression unless that is a query or a row value. */
  assigned: Map<string, string | null>;
  /** What follows the table in a SELECT of the rows that an UPDATE or DELETE matches. */
  selection: string;
  /** The columns that an INSERT lists. */
  columns?: string[];
  /** The expressions in the first rows of VALUES. */
  rows?: string[][];
}

/** Takes a statement apart. The result is only meaningful if SQLite can compile the statement. */
export const parseWrite = cached((statement): Write | undefined => {
  const placeholders: (string | number)[] = [];
  let unnamed = 0;
  const sql = replaceTokens(statement, "sqlite", (text) => {
    if (!/^(?:\?|[:@$].)/.test(text)) return undefined;
    return ` :p${placeholders.push(text === "?" ? unnamed++ : text.slice(1)) - 1} `;
  });
  const tokens = parse(sql, "sqlite");
  const start = find(tokens, "INSERT", "REPLACE", "UPDATE", "DELETE");
  let place = start + 1;
  while (["OR", "INTO", "FROM"].includes(tokens[place]?.word ?? "")) place += tokens[place]?.word === "OR" ? 2 : 1;
  const verb = tokens[start];
  if (!verb || place >= tokens.length) return undefined;
  const { rest, ...target } = targetOf(tokens.slice(place));
  const write = {
    placeholders,
    operation: verb.word === "REPLACE" ? "INSERT" : verb.word,
    ...target,
    prefix: sql.slice(0, verb.start),
    resolution: tokens.slice(start, place).find(({ word }) => RESOLUTIONS.includes(word))?.word ?? "",
  };
  return { ...write, ...(write.operation === "INSERT" ? insertion(sql, rest) : change(sql, rest)) };
});

/** Returns the tables that a script fills without naming the columns, each with the offset of its first INSERT. */
export function insertsWithoutColumns(script: string): { schema?: string; table: string; offset: number }[] {
  const tokens = parse(script, "sqlite");
  const found = new Map<string, { schema?: string; table: string; offset: number }>();
  tokens.forEach(({ word, start }, place) => {
    if (word !== "INTO") return;
    const { schema, table, rest } = targetOf(tokens.slice(place + 1, place + 7));
    const name = `${schema ?? ""}.${table}`;
    if (["VALUES", "SELECT", "WITH"].includes(rest[0]?.word ?? "") && !found.has(name)) {
      found.set(name, { schema, table, offset: start });
    }
  });
  return [...found.values()];
}

export function nameOf(token: Token | undefined): string {
  return unquote(token?.text ?? "").toLowerCase();
}

function targetOf(all: Token[]): { schema?: string; table: string; alias: string; rest: Token[] } {
  const schema = all[1]?.text === "." ? nameOf(all[0]) : undefined;
  const tokens = all.slice(schema === undefined ? 0 : 2);
  const end = tokens[1]?.word === "AS" ? 3 : 1;
  return { schema, table: nameOf(tokens[0]), alias: nameOf(tokens[end - 1]), rest: tokens.slice(end) };
}

function change(sql: string, tokens: Token[]): Pick<Write, "selection" | "assigned"> {
  const order = find(tokens, "ORDER", "LIMIT");
  const end = find(tokens.slice(0, order), "RETURNING");
  const where = find(tokens.slice(0, end), "WHERE");
  const joined = find(tokens.slice(0, where), "FROM");
  const others = joined < where ? `, ${textOf(sql, tokens.slice(joined + 1, where))}` : "";
  return {
    selection: `${others} ${textOf(sql, tokens.slice(where, end))} ${textOf(sql, tokens.slice(order))}`,
    assigned: assignments(sql, tokens.slice(0, joined)),
  };
}

/** An upsert may have several SET clauses. */
function assignments(sql: string, tokens: Token[]): Write["assigned"] {
  const assigned: Write["assigned"] = new Map();
  for (const clause of split(tokens.slice(find(tokens, "SET")), "SET")) {
    for (const [target, , ...value] of split(clause.slice(0, find(clause, "WHERE", "ON", "RETURNING")))) {
      const expression = textOf(sql, value);
      if (target.text === "(") for (const [column] of split(target.inner)) assigned.set(nameOf(column), null);
      else assigned.set(nameOf(target), /select/i.test(expression) ? null : expression);
    }
  }
  return assigned;
}

function insertion(sql: string, all: Token[]): Pick<Write, "selection" | "assigned" | "columns" | "rows"> {
  const columns = all[0]?.text === "(" ? split(all[0].inner).map(([name]) => nameOf(name)) : undefined;
  const tokens = all.slice(columns ? 1 : 0);
  const parts = { selection: "", assigned: assignments(sql, tokens), columns };
  if (tokens[0]?.word === "DEFAULT") return { ...parts, columns: [], rows: [[]] };
  const rows = tokens.slice(1, find(tokens, "ON", "RETURNING")).filter(({ text }) => text !== ",");
  if (tokens[0]?.word !== "VALUES" || rows.some(({ text }) => text !== "(")) return parts;
  const first = rows.slice(0, MAX_IMAGES + 1);
  return { ...parts, rows: first.map((row) => split(row.inner).map((value) => textOf(sql, value))) };
}

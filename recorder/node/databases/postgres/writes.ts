// The parts of a single-table INSERT, UPDATE or DELETE that tell which rows it touches.

import { cached } from "../cache";
import { NoImages } from "../queries";
import { listsColumns } from "../shape";
import { dotted, find, has, isName, parse, split, textOf, unquote, walk, type Token } from "../tokens";

export const NOT_SINGLE = "only a single-table INSERT, UPDATE or DELETE has images";
const CLOCKS = ["CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP", "LOCALTIME", "LOCALTIMESTAMP"];

export interface Expression {
  sql: string;
  /** The words, in capitals, that stand before a bracket. */
  calls: string[];
  hasQuery: boolean;
}

export const DEFAULT: Expression = { sql: "DEFAULT", calls: [], hasQuery: false };

interface Target {
  /** The table's name as SQL. */
  table: string;
  /** The table as a FROM clause, under `alias`. */
  source: string;
  alias: string;
  /** The columns that the statement returns as they are. */
  returning: string[];
}

export interface Change extends Target {
  operation: "UPDATE" | "DELETE";
  where: Expression;
  /** The columns that WHERE compares with values that the statement gives. */
  pinned: string[];
  /** What SET gives each column. It is `DEFAULT` where that is no expression of its own. */
  assignments: Map<string, Expression>;
}

export interface Insert extends Target {
  operation: "INSERT";
  columns?: string[];
  /** The rows of VALUES. */
  rows?: Expression[][];
  /** The columns or the constraint of ON CONFLICT. It is empty if that has neither. */
  conflict?: string[] | string;
  upserts: boolean;
}

export type Write = Change | Insert;

/** Takes a single-table write apart. Throws `NoImages` for any other statement. */
export const parseWrite: (statement: string) => Write = cached((statement): Write => {
  const tokens = parse(statement, "postgresql");
  const operation = tokens[0]?.word;
  if (operation !== "INSERT" && operation !== "UPDATE" && operation !== "DELETE") throw new NoImages(NOT_SINGLE);
  const start = operation === "UPDATE" ? 1 : 2;
  const only = tokens[start]?.word === "ONLY";
  const [path, all] = dotted(tokens.slice(only ? start + 1 : start));
  if (!path.length || has(tokens, ";")) throw new NoImages(NOT_SINGLE);
  const table = textOf(statement, path);
  const unqualified = withoutSchema(statement, path, walk(all));
  if (unqualified !== statement) return parseWrite(unqualified);
  const rest = all.slice(0, find(all, "RETURNING"));
  const returning = split(all.slice(rest.length + 1)).flatMap(returnedColumn);
  if (operation === "INSERT") {
    const target = { table, source: `${table} AS _crumbs`, alias: "_crumbs", returning };
    return { operation, ...target, ...insertion(statement, rest.slice(rest[0]?.word === "AS" ? 2 : 0)) };
  }
  const where = find(rest, "WHERE");
  const set = find(rest.slice(0, where), "SET");
  if (find(rest, "FROM", "USING") < where) throw new NoImages(NOT_SINGLE);
  const alias = (rest[set - 1] ?? path.at(-1))?.text ?? "";
  const condition = rest.slice(where + 1);
  return {
    operation,
    table,
    source: `${only ? "ONLY " : ""}${table} AS ${alias}`,
    alias,
    returning,
    where: condition.length ? expression(statement, condition) : parseExpression("true"),
    pinned: pinned(condition),
    assignments: new Map(split(rest.slice(set + 1, where)).flatMap((item) => assignment(statement, item))),
  };
});

/** Parses an expression that stands by itself, such as a column's default. */
export const parseExpression = cached((sql) => expression(sql, parse(sql, "postgresql")));

/** Turns each `schema.table.column` into `table.column`, since the reads give the table an alias. */
function withoutSchema(statement: string, path: Token[], tokens: Token[]): string {
  const qualifier = `${path.map(identifier).join(" . ")} .`;
  let text = statement;
  tokens.forEach(({ start }, place) => {
    const run = path.length === 2 && tokens[place + 3]?.text === "." ? tokens.slice(place, place + 4) : [];
    const end = run.map(identifier).join(" ") === qualifier ? (run[2]?.start ?? start) : start;
    if (end > start) text = text.slice(0, start) + " ".repeat(end - start) + text.slice(end);
  });
  return text;
}

/** Returns a name as the catalog has it. */
function identifier({ text }: Token): string {
  return text.startsWith('"') ? unquote(text) : text.toLowerCase();
}

function returnedColumn(item: Token[]): string[] {
  const [path, rest] = dotted(item);
  return rest.length ? [] : path.slice(-1).map(identifier);
}

function assignment(statement: string, [target, ...rest]: [Token, ...Token[]]): [string, Expression][] {
  if (isName(target) && rest[0]?.text === "=") return [[identifier(target), expression(statement, rest.slice(1))]];
  const names = walk([target]).filter(isName); // several columns in brackets, or a part of one
  return names.map((name) => [identifier(name), DEFAULT]);
}

function pinned(condition: Token[]): string[] {
  if (has(condition, "OR", "SELECT")) return [];
  return split(condition, "AND").flatMap((term) => {
    if (term.length === 1) return pinned(term[0].inner);
    const [path, rest] = dotted(term);
    const [operator, value] = rest;
    const compares = value && (operator?.word === "=" || operator?.word === "IN");
    const isGiven = !walk(rest).some(({ word }) => word === "SELECT") && (value?.word === "ANY" || !isName(value));
    return compares && isGiven ? path.slice(-1).map(identifier) : [];
  });
}

function insertion(statement: string, all: Token[]): Pick<Insert, "columns" | "rows" | "conflict" | "upserts"> {
  const names = (list: Token) => split(list.inner).map(([name]) => identifier(name));
  let columns = listsColumns(all[0]) ? names(all[0]) : undefined;
  let tokens = all.slice(columns ? 1 : 0);
  if (tokens[0]?.word === "OVERRIDING") tokens = tokens.slice(3);
  const words = tokens.map(({ word }) => word);
  const on = words.findIndex((word, place) => word === "ON" && words[place + 1] === "CONFLICT");
  const values = tokens.slice(1, on < 0 ? undefined : on).filter(({ text }) => text !== ",");
  let rows: Expression[][] | undefined;
  if (words[0] === "DEFAULT") [columns, rows] = [[], [[]]];
  else if (words[0] === "VALUES" && values.every(({ text }) => text === "(")) {
    rows = values.map((row) => split(row.inner).map((value) => expression(statement, value)));
  }
  const [target, , constraint] = on < 0 ? [] : tokens.slice(on + 2);
  if (!target) return { columns, rows, upserts: false };
  let conflict: string[] | string = [];
  if (target.word === "ON" && constraint) conflict = identifier(constraint);
  else if (split(target.inner).every((item) => item.length === 1)) conflict = names(target);
  return { columns, rows, conflict, upserts: words.includes("UPDATE", on) };
}

function expression(statement: string, tokens: Token[]): Expression {
  if (tokens.length === 1 && tokens[0]?.word === "DEFAULT") return DEFAULT;
  const flat = walk(tokens);
  const calls = flat.filter((name, place) => flat[place + 1]?.text === "(" && isName(name));
  return {
    sql: textOf(statement, tokens),
    calls: [...calls.map(({ word }) => unquote(word)), ...(has(flat, ...CLOCKS) ? ["NOW"] : [])],
    hasQuery: flat.some(({ word }) => word === "SELECT"),
  };
}

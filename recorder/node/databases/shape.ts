// The little that the application must know about a statement: what it does, and to which table.

import { Cache } from "./cache";
import { dotted, find, has, isName, parse, unquote, type System, type Token } from "./tokens";

export const WRITES = ["INSERT", "UPDATE", "DELETE", "REPLACE", "MERGE"];
export const ENDS = ["COMMIT", "END", "ROLLBACK", "ABORT"];
const BEFORE_TABLE = /^(?:OR|REPLACE|IGNORE|ABORT|FAIL|ROLLBACK|INTO|FROM|ONLY|LOW_PRIORITY|HIGH_PRIORITY|DELAYED)$/;
const MAX_SCANNED = 20_000;

export interface Shape {
  operation: string;
  /** The table that is written, or else the first that is read. */
  table?: string;
  schema?: string;
  savepoint?: string;
  /** It is an INSERT that does not name the columns that it fills. */
  lacksColumns?: boolean;
  /** The text holds several statements. */
  isScript: boolean;
}

const shapes = { postgresql: new Cache<Shape>(), sqlite: new Cache<Shape>(), mysql: new Cache<Shape>() };

export function shapeOf(statement: string, system: System): Shape {
  return shapes[system].get(statement, () => {
    const tokens = parse(statement.slice(0, MAX_SCANNED), system);
    const end = find(tokens, ";");
    const isScript = !/^CREATE (?:\w+ )?TRIGGER/.test(tokens.slice(0, 3).map(wordOf).join(" ")) && end < tokens.length;
    return { ...read(fromFirstWord(tokens.slice(0, end))), isScript };
  });
}

function wordOf(token: Token): string {
  return token.word;
}

function read(all: Token[]): Omit<Shape, "isScript"> {
  const hasMain = all[0]?.word === "WITH" && has(all, "SELECT", ...WRITES);
  const tokens = hasMain ? all.slice(find(all, "SELECT", ...WRITES)) : all;
  const operation = tokens[0]?.word ?? "SQL";
  if (operation === "SELECT") return { operation, ...firstTable(tokens.slice(find(tokens, "FROM") + 1)) };
  if (operation === "SAVEPOINT" || operation === "RELEASE" || (operation === "ROLLBACK" && has(tokens, "TO"))) {
    return { operation, savepoint: unquote(tokens.at(-1)?.text ?? "").toLowerCase() };
  }
  if (!WRITES.includes(operation) && operation !== "COPY") return { operation };
  const start = tokens.findIndex((token, place) => place > 0 && !BEFORE_TABLE.test(token.word));
  const [path, rest] = dotted(tokens.slice(start));
  const next = rest[rest[0]?.word === "AS" ? 2 : 0];
  const inserts = operation === "INSERT" || operation === "REPLACE";
  return { operation, ...tableAndSchema(path), lacksColumns: inserts && next?.word !== "SET" && !listsColumns(next) };
}

/** Tells whether the token after an INSERT's table is a list of columns. */
export function listsColumns(token: Token | undefined): token is Token {
  return token?.text === "(" && !has(token.inner, "SELECT", "VALUES");
}

/** Skips what stands before the keyword, such as the bracket of `(SELECT ...) UNION ...`. */
function fromFirstWord(tokens: Token[]): Token[] {
  const place = tokens.findIndex((token) => isName(token) || token.inner.length > 0);
  const first = tokens[place];
  if (!first) return [];
  return isName(first) ? tokens.slice(place) : fromFirstWord(first.inner);
}

/** Finds the first table of a FROM clause, also inside a subquery or joins in brackets. */
function firstTable(sources: Token[]): Pick<Shape, "table" | "schema"> {
  const [first] = sources;
  if (first?.word === "ONLY" || first?.word === "LATERAL") return firstTable(sources.slice(1));
  if (first?.word === "(") {
    const { inner } = first;
    return firstTable(has(inner, "SELECT", "VALUES") ? inner.slice(find(inner, "FROM") + 1) : inner);
  }
  const [path, rest] = dotted(sources);
  return rest[0]?.text === "(" ? {} : tableAndSchema(path);
}

function tableAndSchema(path: Token[]): Pick<Shape, "table" | "schema"> {
  const [table, schema] = path.map((token) => unquote(token.text)).reverse();
  return { table, schema };
}

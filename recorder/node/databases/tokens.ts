// SQL as a tree of tokens, in which a pair of brackets with its contents is one token. Any text can be parsed.

const WORD = String.raw`[\w$\u0080-\uffff]`;
const LETTER = String.raw`[A-Za-z_\u0080-\uffff]`;
const COMMENT = String.raw`--[^\n]*|/\*.*?(?:\*/|$)`;
const ESCAPED = String.raw`'[^'\\]*(?:(?:\\.|'')[^'\\]*)*'?`;
const QUOTED = String.raw`'[^']*(?:''[^']*)*'?|"[^"]*(?:""[^"]*)*"|\x60[^\x60]*\x60`;
const DOLLARS = String.raw`\$(${LETTER}\w*|)\$.*?(?:\$\2\$|$)`;
const TOKENS = {
  postgresql: new RegExp(String.raw`${COMMENT}|([Ee]${ESCAPED}|${QUOTED}|${DOLLARS}|${WORD}+|\S)`, "gs"),
  sqlite: new RegExp(String.raw`${COMMENT}|(${QUOTED}|\[[^\]]*\]|\?\d*|[:@]?${WORD}+|\S)`, "gs"),
  mysql: new RegExp(String.raw`#[^\n]*|${COMMENT}|(${ESCAPED}|${QUOTED}|${WORD}+|\S)`, "gs"),
};
const NAME = new RegExp(String.raw`^(?:${LETTER}${WORD}*$|["\x60[].)`, "s");
const LONGEST_WORD = 64;

export type System = keyof typeof TOKENS;

/** `word` is the text in capitals. For brackets both are the opening one, and `inner` is what they hold. */
export interface Token {
  text: string;
  word: string;
  start: number;
  end: number;
  inner: Token[];
}

/** Returns the outermost tokens, without comments and closing semicolons. */
export function parse(statement: string, system: System): Token[] {
  const outermost: Token[] = [];
  const open: Token[] = [];
  for (const { 1: text, index: start } of statement.matchAll(TOKENS[system])) {
    if (!text) continue;
    const closed = text === ")" || text === "]" ? open.pop() : undefined;
    if (closed) {
      closed.end = start + 1;
      continue;
    }
    const token = { text, word: text.slice(0, LONGEST_WORD).toUpperCase(), start, end: start + text.length, inner: [] };
    (open.at(-1)?.inner ?? outermost).push(token);
    if (text === "(" || text === "[") open.push(token);
  }
  while (outermost.at(-1)?.text === ";") outermost.pop();
  return outermost;
}

/** Tells whether a token is a keyword or an identifier. */
export function isName(token: Token | undefined): boolean {
  return NAME.test(token?.text ?? "");
}

/** Returns the place of the first of some keywords, or the end. The FROM of `IS DISTINCT FROM` does not count. */
export function find(tokens: Token[], ...words: string[]): number {
  const place = tokens.findIndex(
    (token, index) => words.includes(token.word) && ![".", "DISTINCT", "AS"].includes(tokens[index - 1]?.word ?? ""),
  );
  return place < 0 ? tokens.length : place;
}

export function has(tokens: Token[], ...words: string[]): boolean {
  return find(tokens, ...words) < tokens.length;
}

export type Item = [Token, ...Token[]];

/** Returns the items of a list. */
export function split(tokens: Token[], separator = ","): Item[] {
  const items: Token[][] = [[]];
  for (const token of tokens) {
    if (token.word === separator) items.push([]);
    else items.at(-1)?.push(token);
  }
  return items.filter((item): item is Item => item.length > 0);
}

/** Returns the parts of the `schema.table.column` with which the tokens begin, and the tokens after it. */
export function dotted(tokens: Token[]): [path: Token[], rest: Token[]] {
  if (!isName(tokens[0]) && tokens[0]?.text !== "*") return [[], tokens];
  let end = 1;
  while (end + 1 < tokens.length && tokens[end]?.text === ".") end += 2;
  return [tokens.slice(0, end).filter((_, place) => place % 2 === 0), tokens.slice(end)];
}

/** Returns all tokens at any depth, in the order of the text. */
export function walk(tokens: Token[]): Token[] {
  return tokens.flatMap((token) => (token.inner.length ? [token, ...walk(token.inner)] : token));
}

/** Returns the part of a statement that some of its tokens cover. */
export function textOf(statement: string, tokens: Token[]): string {
  return statement.slice(tokens[0]?.start ?? 0, tokens.at(-1)?.end ?? 0);
}

/** Replaces each token for which `replacement` returns a text. */
export function replaceTokens(statement: string, system: System, replacement: (text: string) => string | undefined) {
  return statement.replace(TOKENS[system], (whole, text?: string) => (text && replacement(text)) ?? whole);
}

/** Returns an identifier without its quotes. */
export function unquote(name: string): string {
  const quote = name.charAt(0);
  return /["'`[]/.test(quote) ? name.slice(1, -1).replaceAll(quote + quote, quote) : name;
}

/** Returns an identifier as SQL. */
export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

// The source lines of frames.

import { readFileSync, statSync } from "../core/real";
import { plainText } from "../core/snapshot";

const MAX_FILE_BYTES = 4 * 2 ** 20;
const MAX_FILES = 50;
const MAX_SOURCE = 1000;
const MAX_STATEMENT_LINES = 6;

const files = new Map<string, { changed: number; lines: string[] }>();

/** A source line, with those after it while its parentheses stay open. A line of minified code gives nothing. */
export function statementAt(filename: string, line: number): string | undefined {
  const lines = linesOf(filename).slice(line - 1, line - 1 + MAX_STATEMENT_LINES);
  if ((lines[0]?.length ?? Infinity) > MAX_SOURCE) return undefined;
  let text = "";
  for (const next of lines) {
    text = `${text} ${next.trim()}`.trim();
    const opensBlock = /(?:\)|=>) ?\{$/.test(text);
    if (opensBlock || text.split(/[([]/).length <= text.split(/[)\]]/).length) break;
  }
  return plainText(text, MAX_SOURCE) || undefined;
}

/** The lines of a source file, or none if it cannot be read. */
export function linesOf(filename: string): string[] {
  try {
    const stats = statSync(filename);
    if (!stats.isFile() || stats.size > MAX_FILE_BYTES) return [];
    let known = files.get(filename);
    if (known?.changed !== stats.mtimeMs) {
      if (files.size >= MAX_FILES) files.clear();
      known = { changed: stats.mtimeMs, lines: readFileSync(filename, "utf8").split("\n") };
      files.set(filename, known);
    }
    return known.lines;
  } catch {
    return [];
  }
}

// The source lines of frames.

import { readFileSync, statSync } from "../core/real";
import { plainText } from "../core/snapshot";

const MAX_FILE_BYTES = 32 * 2 ** 20;
const MAX_KEPT_BYTES = MAX_FILE_BYTES;
const MAX_SOURCE = 1000;
const LONG_LINE = 200;
const MAX_STATEMENT_LINES = 6;

const files = new Map<string, { changed: number; lines: string[] }>();
let keptBytes = 0;

/** A source line, with those after it while its parentheses stay open. A line of minified code gives nothing. */
export function statementAt(filename: string, line: number): string | undefined {
  const lines = linesOf(filename).slice(line - 1, line - 1 + MAX_STATEMENT_LINES);
  if (isMinified(filename, line)) return undefined;
  let text = "";
  for (const next of lines) {
    text = `${text} ${next.trim()}`.trim();
    const opensBlock = /(?:\)|=>) ?\{$/.test(text);
    if (opensBlock || text.split(/[([]/).length <= text.split(/[)\]]/).length) break;
  }
  return plainText(text, MAX_SOURCE) || undefined;
}

export function isMinified(filename: string, line: number): boolean {
  const text = linesOf(filename)[line - 1] ?? "";
  return text.length > MAX_SOURCE || (text.length > LONG_LINE && text.split(" ").length < text.length / 15);
}

/** The lines of a source file, or none if it cannot be read. */
export function linesOf(filename: string): string[] {
  try {
    const stats = statSync(filename, { throwIfNoEntry: false });
    if (!stats?.isFile() || stats.size > MAX_FILE_BYTES) return [];
    let known = files.get(filename);
    if (known?.changed !== stats.mtimeMs) {
      if ((keptBytes += stats.size) > MAX_KEPT_BYTES) {
        files.clear();
        keptBytes = stats.size;
      }
      known = { changed: stats.mtimeMs, lines: readFileSync(filename, "utf8").split("\n") };
      files.set(filename, known);
    }
    return known.lines;
  } catch {
    return [];
  }
}

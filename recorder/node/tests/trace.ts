// Puts the code that a test ran into its event, in the form of recorder/spec/calls.md.

import { locate, parseStack } from "../core/frames";
import type { Span } from "../core/spans";
import { errorType, isError } from "../errors/exceptions";
import type { Executed } from "./coverage";

const MEDIA_TYPE = "application/vnd.crumbs.calls+json";

export function addDigest(span: Span, executed: Executed): void {
  const names = new Map<string, string[]>();
  for (const { file, name } of executed.keys()) names.set(file, [...(names.get(file) ?? []), name]);
  span.data.code = Object.fromEntries(names);
  span.event.blocks = Array.from(executed, ([{ id }, { bits }]) => `${id}:${bits.toString(16)}`).join(" ");
}

/** Counters tell what ran, but neither in which order nor with which values. */
export function addTrace(span: Span, executed: Executed, error: unknown): void {
  const branches: object[] = [];
  const functions = Array.from(executed, ([{ id, file, name, line, endLine, blocks }, { count, bits }], place) => ({
    ...{ id, file, function: name, line, end_line: endLine, count: Math.max(count, 1) },
    blocks: blocks.map(({ kind, line, lines, operators, condition }, block) => {
      const ran = Boolean((bits >> BigInt(block)) & 1n);
      if (ran && block > 0) branches.push({ function: place, block, at: 0 });
      return { kind, line, lines, operators: operators || undefined, condition: ran ? condition : undefined };
    }),
  }));
  const content = { functions, calls: [], branches, exceptions: exceptionsOf(error, executed), only_counted: true };
  span.event.attachment = { media_type: MEDIA_TYPE, content };
}

/** The error that failed the test, if its stack has one of the functions. */
function exceptionsOf(error: unknown, executed: Executed): object[] {
  if (!isError(error) || typeof error.stack !== "string") return [];
  const functions = [...executed.keys()];
  const frames = parseStack(error.stack).map(({ filename, line, function: name }) => {
    return { file: locate(filename).file, function: name, line };
  });
  for (const { file, line } of frames) {
    const place = functions.findLastIndex((one) => one.file === file && one.line <= line && line <= one.endLine);
    if (place < 0) continue;
    return [{ type: errorType(error), args: [], at: 0, origin: frames[0], function: place, line, handlers: [] }];
  }
  return [];
}

// Reads V8's counts for a script as the blocks of the source files that it was made from.
// This folder holds a parser, so it is built into a file of its own, which only a process that runs tests loads.

import type { Profiler } from "node:inspector";

import { generatedPositionFor, LEAST_UPPER_BOUND, TraceMap } from "@jridgewell/trace-mapping";

import { type Block, type CodeFunction, Outline, type Probe } from "./outline";

export type { CodeFunction };

/** A script as V8 ran it. A test runner gives the code that it wraps a negative `startLine` or `startColumn`. */
export interface Script {
  url: string;
  text: string;
  startLine: number;
  startColumn: number;
  sourceMap?: { url: string; text: string };
}

/** Gives a source file's recorded path and its text, if it is one whose functions are recorded. */
export type FindSource = (url: string) => { file: string; text: string } | undefined;

export interface FunctionRun {
  count: number;
  /** Bit n is set if block n ran. */
  bits: bigint;
}

const outlines = new Map<string, Outline>();

export class MappedScript {
  private readonly functions: CodeFunction[] = [];
  /** In the order of their offsets in the script. */
  private readonly probes: { probe: Probe; offset: number }[] = [];

  constructor(script: Script, findSource: FindSource) {
    if (script.sourceMap) this.addMapped(script, new TraceMap(script.sourceMap.text, script.sourceMap.url), findSource);
    else this.addPlain(script, findSource);
    this.probes.sort((one, other) => one.offset - other.offset);
  }

  /** The functions that ran, given one reading of V8's counters. */
  *runs(reported: Profiler.FunctionCoverage[]): Generator<[CodeFunction, FunctionRun]> {
    const counts = new Map<Probe | undefined, number>();
    const withoutBlocks = new Set<Probe>();
    // V8 lists functions, and the ranges in each, from the outside in.
    for (const { ranges, isBlockCoverage } of reported) {
      const [whole] = ranges;
      if (!whole) continue;
      const inside = this.probes.slice(this.firstFrom(whole.startOffset + 1), this.firstFrom(whole.endOffset));
      const depth = inside.reduce((least, { probe }) => Math.min(least, probe.depth), Infinity);
      for (const { probe, offset } of inside) {
        const range = ranges.findLast(({ startOffset, endOffset }) => startOffset <= offset && offset < endOffset);
        counts.set(probe, probe.depth === depth ? (range?.count ?? 0) : 0);
        if (isBlockCoverage) withoutBlocks.delete(probe);
        else withoutBlocks.add(probe); // it was compiled before the counting began
      }
    }
    const ran = ({ kind, probe, unwritten }: Block) => {
      const count = withoutBlocks.has(probe) && kind !== "start" ? 0 : (counts.get(probe) ?? 0);
      return unwritten ? count > (counts.get(unwritten.then) ?? count) && counts.get(unwritten.after) !== 0 : count > 0;
    };
    for (const one of this.functions) {
      const bits = one.blocks.reduce((sum, block, number) => (ran(block) ? sum | (1n << BigInt(number)) : sum), 0n);
      if (bits) yield [one, { count: counts.get(one.blocks[0]?.probe) ?? 0, bits: bits | 1n }];
    }
  }

  private addPlain({ url, text }: Script, findSource: FindSource): void {
    const source = findSource(url);
    const original = source?.text.replace(/^#!.*/, "") ?? "";
    const at = text.indexOf(original);
    if (!source || at < 0) return; // it was transformed, and has no map
    const [starts, shift] = [lineStarts(source.text), at - (source.text.length - original.length)];
    this.add(source, ({ line, column }) => shift + (starts[line - 1] ?? 0) + column);
  }

  private addMapped({ text, startLine, startColumn }: Script, map: TraceMap, findSource: FindSource): void {
    const starts = lineStarts(text);
    map.resolvedSources.forEach((source, number) => {
      const found = findSource(source);
      if (!found) return;
      this.add({ file: found.file, text: map.sourcesContent?.[number] ?? found.text }, ({ line, column }) => {
        const place = generatedPositionFor(map, { source, line, column, bias: LEAST_UPPER_BOUND });
        if (place.line === null) return undefined;
        const index = place.line - 1 - startLine;
        return (starts[index] ?? 0) + place.column - (index === 0 ? startColumn : 0);
      });
    });
  }

  private add({ file, text }: { file: string; text: string }, offsetOf: (probe: Probe) => number | undefined): void {
    let outline = outlines.get(file);
    if (outline?.text !== text) outlines.set(file, (outline = new Outline(file, text)));
    for (const one of outline.functions) this.functions.push(one);
    for (const probe of outline.probes) {
      const offset = offsetOf(probe);
      if (offset !== undefined) this.probes.push({ probe, offset });
    }
  }

  private firstFrom(offset: number): number {
    let [low, high] = [0, this.probes.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.probes[middle]?.offset ?? 0) < offset) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

function lineStarts(text: string): number[] {
  return [0, ...Array.from(text.matchAll(/\r\n|[\n\r\u2028\u2029]/g), (found) => found.index + found[0].length)];
}

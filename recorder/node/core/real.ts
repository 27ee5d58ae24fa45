// Clocks, timers and system calls, taken before the application or its tests can replace them.

import childProcess from "node:child_process";
import fs from "node:fs";

export const { setTimeout, clearTimeout, setImmediate } = globalThis;
export const { existsSync, readFileSync, readSync, statSync, writeSync } = fs;
export const cpuUsage = process.cpuUsage.bind(process);
export const { spawn } = childProcess;
export const { parse: parseJson, stringify } = JSON;

/** Milliseconds on a clock that never jumps. */
export const monotonic = performance.now.bind(performance);

const wallClock = Date.now;
let origin = performance.timeOrigin;

/** Seconds since 1970. The wall clock has only milliseconds, so it serves to correct the finer one, as after a sleep. */
export function now(elapsed = monotonic()): number {
  const wall = wallClock();
  if (Math.abs(origin + elapsed - wall) > 50) origin = wall - monotonic();
  return (origin + elapsed) / 1000;
}

/** Blocks the thread. */
export function sleep(milliseconds: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);
}

// Measures how long work waited for a core or loaded modules, so that this time is not blamed on its code.

import type { Data } from "./event";
import { loading } from "./patch";
import { cpuUsage, existsSync, readFileSync } from "./real";

/** Running totals in milliseconds, and the number of loaded modules. */
export interface Reading {
  at: number;
  cpu: number;
  /** This thread's part of `cpu`, and the time in which it was ready to run and waited for a core. */
  ran: number;
  queued: number;
  modules: number;
}

/** Work that takes so long is told what delayed it. */
export const LONG_MS = 100;
/** How long a reading serves the work that begins after it, which spares a busy server the system calls. */
const REUSE_MS = 50;
const SCHEDULER = "/proc/thread-self/schedstat";

const hasScheduler = existsSync(SCHEDULER);
let recent: Reading | undefined;

export function recentReading(at: number): Reading {
  if (!recent || at - recent.at > REUSE_MS || recent.modules !== loading.count) recent = read(at);
  return recent;
}

/** The fields `paused_ms` and `warm_up_ms` for work that ends now, as far as they are not zero. */
export function delaysSince(start: Reading, at: number): Data {
  const end = read(at);
  const [cpu, ran, queued] = [end.cpu - start.cpu, end.ran - start.ran, end.queued - start.queued];
  // Where other threads did most of the work, as a compiler's do, they are taken to have waited as this one did.
  const ofOthers = ran > 0 && 2 * ran < cpu ? Math.min((cpu * queued) / ran, at - start.at - cpu) : 0;
  return {
    paused_ms: Math.round(Math.max(queued, ofOthers)) || undefined,
    warm_up_ms: (end.modules > start.modules && Math.round(cpu)) || undefined,
  };
}

function read(at: number): Reading {
  const { user, system } = cpuUsage();
  const [ran = 0, queued = 0] = hasScheduler ? readFileSync(SCHEDULER, "utf8").split(" ").map(Number) : [];
  return { at, cpu: (user + system) / 1e3, ran: ran / 1e6, queued: queued / 1e6, modules: loading.count };
}

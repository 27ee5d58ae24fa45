// Which scripts have a source map, and which build of each is running. The helper maps their frames.

import { existsSync, readFileSync } from "./real";

/** By this the helper tells whether the file on the disk is still the one that ran. */
export type Script = { sha256: string } | { loaded: number };

const HASH_DIGITS = 16;
const MAX_REMEMBERED = 10_000;
const STARTED: Script = { loaded: performance.timeOrigin / 1000 };

const scripts = new Map<string, Script | undefined>();

/** Returns nothing for a file without a source map. A site in the file, if there is one, gives its hash. */
export function builtScript(file: string | undefined, site?: NodeJS.CallSite): Script | undefined {
  if (!file) return undefined;
  if (!scripts.has(file)) {
    if (scripts.size >= MAX_REMEMBERED) scripts.clear();
    scripts.set(file, hasMap(file) ? STARTED : undefined);
  }
  const hash = scripts.get(file) && site?.getScriptHash();
  if (hash) scripts.set(file, { sha256: hash.slice(0, HASH_DIGITS) });
  return scripts.get(file);
}

function hasMap(file: string): boolean {
  try {
    return /\.[cm]?js$/.test(file) && (existsSync(`${file}.map`) || readFileSync(file).includes("sourceMappingURL="));
  } catch {
    return false;
  }
}

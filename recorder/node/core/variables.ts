// The environment variables that the project's code names. One that was changed shows in no query or call, so only
// this lets a request be compared with earlier ones. Other values than numbers and short words may be secrets.

import { locate } from "./frames";
import { readFileSync } from "./real";
import { settings } from "./settings";

const MAX_VARIABLES = 40;
const MAX_SOURCE = 200_000;
const MAX_FILES = 2000;
const READ = /\benv(?:\??\.|\[["'`])([A-Z][A-Z\d_]{2,})\b/g;
/** In a file that takes the environment as a whole, as a schema or a destructuring does. */
const LISTED = /\b([A-Z][A-Z\d]*_[A-Z\d_]+)\b/g;
const WHOLE = /\bprocess\.env\b(?![.[?])/;
const PRIVATE = /KEY|SECRET|PASS|PWD|TOKEN|SALT|CREDENTIAL|USER|LOGNAME|(?:^|_)PIN(?:_|$)/;
/** The port to listen on is often chosen anew at each start. */
const IRRELEVANT = /^(?:PORT$|CRUMBS_)/;
const PLAIN = /^-?(?:(?:[A-Za-z][a-z]{0,15}|[A-Z]{2,5}|v?\d{1,6})(?:[ _./,:-]|$)){0,4}$/;

const seen = new Set<string>();
const unread: string[] = [];
const names = new Set<string>();
let values: Record<string, string | null> | undefined;

/** Takes the URL of each script that the process compiles. */
export function noteScript(url: string): void {
  if (!settings.traceCode || seen.size >= MAX_FILES || url.includes("/node_modules/")) return;
  const { inApp, absolute } = locate(url);
  if (!inApp || !absolute || seen.has(absolute) || absolute.startsWith(__dirname)) return;
  seen.add(absolute);
  unread.push(absolute);
}

/** The values are read again only when more code has been loaded. One that is not set is null. */
export function namedVariables(): Record<string, string | null> | undefined {
  if (!unread.length) return values;
  for (const file of unread.splice(0)) for (const name of namesIn(file)) names.add(name);
  const plain = [...names]
    .filter((name) => !PRIVATE.test(name) && !IRRELEVANT.test(name))
    .map((name) => [name, process.env[name] ?? null] as const)
    .filter(([, value]) => value === null || (value.length < 80 && PLAIN.test(value)));
  values = plain.length ? Object.fromEntries(plain.slice(0, MAX_VARIABLES)) : undefined;
  return values;
}

function namesIn(file: string): string[] {
  let source: string;
  try {
    source = readFileSync(file, "utf8");
  } catch {
    return [];
  }
  if (source.length > MAX_SOURCE) return []; // a bundle, which has its libraries' names too
  return Array.from(source.matchAll(READ), ([, name = ""]) => name).concat(
    WHOLE.test(source) ? Array.from(source.matchAll(LISTED), ([, name = ""]) => name) : [],
  );
}

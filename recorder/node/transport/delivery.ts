// Keeps each batch until the helper has acknowledged it, and sends it again to a new helper if that one dies.

import { attempt, warnOnce } from "../core/guard";
import { monotonic, stringify } from "../core/real";
import { settings } from "../core/settings";
import { Connection, frame } from "./connection";
import { countLoss, encodeGap, type Loss, takeLosses } from "./losses";

interface Batch {
  bytes: Buffer;
  /** The bundle of each event, and the losses that the batch reports. */
  cids: string[];
  gaps: Loss[];
}

const MAX_DEATHS = 3;
const PAUSE_MS = 5000;
/** `JSON.stringify` escapes a surrogate only if it is unpaired, and the helper would refuse the whole batch. */
const UNPAIRED_SURROGATE = /\\\\|\\ud[89a-f][0-9a-f]{2}/g;

const batches: Batch[] = [];
let connection: Connection | undefined;
let deaths = 0;
let pausedUntil = 0;

/**
 * What the helper has yet to acknowledge, how many batches have been made and settled in all, and how many of those no
 * longer wait in a spool for a server.
 */
export const backlog = { events: 0, bytes: 0, made: 0, settled: 0, confirmed: 0 };

/** Whether some bytes have not reached the socket. Those that have are stored even if this process is killed. */
export function hasUnwritten(): boolean {
  return batches.length > 0 && !connection?.isWritten;
}

/** `wait` is how many seconds a flush may wait for a server. */
export function addBatch(events: string[], cids: string[], flush: boolean, wait?: number): void {
  const gaps = takeLosses();
  let list = events.concat(gaps.map(encodeGap)).join(",");
  if (list.includes("\\ud")) list = list.replace(UNPAIRED_SURROGATE, (found) => (found === "\\\\" ? found : "\ufffd"));
  const options = `"flush":${String(flush)},"wait":${stringify(wait ?? null)}`;
  const bytes = frame(
    `{"type":"batch",${options},"release":${stringify(settings.release ?? null)},"events":[${list}]}`,
  );
  batches.push({ bytes, cids, gaps });
  backlog.made++;
  backlog.events += cids.length;
  backlog.bytes += bytes.length;
  connection?.send(bytes);
}

/** Does what can be done without waiting. */
export function deliver(): void {
  if (batches.length === 0) return;
  if (monotonic() < pausedUntil) return dropAll();
  connection ??= attempt(connect);
  for (const { type, error, warning, unconfirmed } of connection?.exchange() ?? []) {
    if (error) warnOnce(error);
    if (warning) warnOnce(warning);
    if (type === "hello" && !error) continue;
    deaths = 0;
    settle(error && "the store could not be written");
    if (!unconfirmed) backlog.confirmed = backlog.settled;
  }
  if (connection && !connection.isClosed) return;
  connection?.close();
  connection = undefined;
  if (++deaths < MAX_DEATHS) return;
  warnOnce("Events are being lost, because the helper process keeps ending. `crumbs doctor` may tell why.");
  deaths = 0;
  pausedUntil = monotonic() + PAUSE_MS;
  dropAll();
}

function connect(): Connection {
  const opened = new Connection();
  for (const batch of batches) opened.send(batch.bytes);
  return opened;
}

function dropAll(): void {
  if (backlog.confirmed === backlog.settled) backlog.confirmed = backlog.made; // they are lost, and wait nowhere
  while (batches.length) settle("the helper process kept ending");
}

function settle(reason: string | undefined): void {
  const batch = batches.shift();
  if (!batch) return;
  backlog.settled++;
  backlog.events -= batch.cids.length;
  backlog.bytes -= batch.bytes.length;
  if (!reason) return;
  for (const cid of batch.cids) countLoss({ cid, reason, lost: 1 });
  batch.gaps.forEach(countLoss);
}

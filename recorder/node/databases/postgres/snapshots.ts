// Which transactions wrote a row, and how many ended between two reads.

const NEXT = "txid_snapshot_xmax(txid_current_snapshot())";
const WRITER = `((${NEXT} >> 32 << 32) + xmin::text::bigint)`;
const MAX_SUBTRANSACTIONS = 100_000;

/** The condition that the open transaction wrote a row. The rows of other open transactions are not visible. */
export const WRITTEN_HERE = `CASE WHEN ${WRITER} BETWEEN txid_current_if_assigned() AND ${NEXT} + ${MAX_SUBTRANSACTIONS}
  THEN txid_status(${WRITER}) = 'in progress' END`;

/** Returns a number that rises by one with each transaction that has written and ended before a snapshot. */
export function endedBefore(snapshot: string): number {
  const [, next, running] = snapshot.split(":");
  return Number(next) - (running ? running.split(",").length : 0);
}

/** Returns the condition that a row was committed after a snapshot. */
export function writtenAfter(snapshot: string): string {
  return `${WRITER} < ${NEXT} AND NOT txid_visible_in_snapshot(${WRITER}, '${snapshot}')`;
}

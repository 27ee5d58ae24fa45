// Follows the store. The server is asked for its revision, which costs it one look at the end of the ledger.

import { signal } from "@preact/signals";

import { ask } from "./client";
import { isOutage } from "./errors";
import { refresh } from "./useAnswer";

const POLL_INTERVAL_MS = 700;

/** Changes whenever a bundle does. It is undefined until the first reply, and empty if the server did not tell. */
export const storeRevision = signal<string>();
export const bundleCount = signal<number>();
export const serverIsDown = signal(false);

/** A hidden tab asks nothing. When the server is back, all that failed meanwhile is asked for again. */
export async function followStore(): Promise<never> {
  for (;;) {
    const wasDown = serverIsDown.value;
    await poll();
    if (wasDown && !serverIsDown.value) refresh();
    await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
    if (document.hidden) await new Promise((resolve) => addEventListener("visibilitychange", resolve, { once: true }));
  }
}

async function poll(): Promise<void> {
  try {
    const { revision, bundles } = await ask("revision", { known: storeRevision.value });
    storeRevision.value = revision;
    bundleCount.value = bundles ?? bundleCount.value;
    serverIsDown.value = false;
  } catch (error) {
    storeRevision.value ??= "";
    serverIsDown.value = isOutage(error);
  }
}

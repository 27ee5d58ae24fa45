// The attributes of the script's own tag. docs/browser.md describes them.

import { attempt } from "./guard";

const tag = document.currentScript as HTMLScriptElement | null;

function list(attribute: string | undefined): string[] {
  return attribute?.split(/[\s,]+/).filter(Boolean) ?? [];
}

export const settings = {
  scriptUrl: tag?.src,
  service: tag?.dataset.service,
  environment: tag?.dataset.environment?.slice(0, 100),
  token: tag?.dataset.token,
  origins: list(tag?.dataset.origins).map((origin) => attempt(() => new URL(origin).origin)),
  skippedPaths: list(tag?.dataset.skip),
  replay: tag?.dataset.replay !== "off",
  unmask: tag?.dataset.unmask || undefined,
  /** Undefined if there is to be no button. */
  reportLabel: tag?.dataset.report,
};

// Exceptions and rejections that nothing has caught. No listener is added, since one would keep the process alive.

import { guarded } from "../core/guard";
import { onProcessEvent } from "../core/process";
import { current } from "../core/spans";
import { errorText, recordException } from "./exceptions";
import { spanOfThrow } from "./throws";

const record = guarded((error: unknown, isFatal: boolean) => {
  const span = spanOfThrow(error) ?? current();
  recordException(error, false, span);
  if (!isFatal || span?.root.event.kind !== "http.server") return;
  span.root.data.error = `the process crashed with ${errorText(error)}`;
  span.root.finish("error");
});

export function install(): void {
  onProcessEvent("uncaughtExceptionMonitor", (error) => {
    record(error, !process.listenerCount("uncaughtException") && !process.hasUncaughtExceptionCaptureCallback());
  });
  onProcessEvent("unhandledRejection", (reason) => record(reason, false));
}

// Vercel's AI SDK runs the tools itself, and tells its telemetry integrations how each has ended.

import { guarded } from "../core/guard";
import { now } from "../core/real";
import { MODEL_CONTENT, plainText, snapshot } from "../core/snapshot";
import { emit, type Span } from "../core/spans";
import { errorText } from "../errors/exceptions";
import { openCallsIn } from "./calls";
import { enclosing, turnWaitingFor } from "./turns";

interface ToolRun {
  toolCall: { toolCallId: string; toolName: string; input: unknown };
  durationMs: number;
  success: boolean;
  output?: unknown;
  error?: unknown;
}

/** The same in the form of release 7. */
interface ToolExecution {
  toolCall: ToolRun["toolCall"];
  toolExecutionMs: number;
  toolOutput: { type: string; output?: unknown; error?: unknown };
}

export function install(): void {
  // On the prototype, since some test runners take a new global for a leak.
  Reflect.defineProperty(Object.getPrototypeOf(globalThis) as object, "AI_SDK_TELEMETRY_INTEGRATIONS", {
    value: [{ onToolCallFinish: guarded(recordTool), onToolExecutionEnd: guarded(recordExecution) }],
    writable: true,
    configurable: true,
  });
}

function recordExecution({ toolCall, toolExecutionMs, toolOutput: { type, output, error } }: ToolExecution): void {
  recordTool({ toolCall, durationMs: toolExecutionMs, success: type !== "tool-error", output, error });
}

function recordTool({ toolCall, durationMs, success, output, error }: ToolRun): void {
  const [name, ts] = [plainText(toolCall.toolName), now()];
  const given = { arguments: snapshot(toolCall.input, MODEL_CONTENT) };
  const result = { output: success ? snapshot(output, MODEL_CONTENT) : errorText(error), took_ms: durationMs };
  const record = (within: Span | undefined) => {
    if (!within) return;
    const parent = emit("tool.call", name, given, {
      within,
      ts: ts - durationMs / 1000,
      raw: { call_id: toolCall.toolCallId },
    });
    emit("tool.result", name, result, { within, ts, parent, status: success ? "ok" : "error", raw: {} });
  };
  // A tool may end before the stream that asked for it.
  const outer = enclosing();
  const asking = openCallsIn(outer).find((call) => call.reply.ids().has(toolCall.toolCallId));
  if (asking) asking.afterEnd.push(() => record(outer ?? asking.span.root));
  else record(outer ?? turnWaitingFor(toolCall.toolCallId));
}

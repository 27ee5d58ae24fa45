// Kinds of events are coloured by family. base.css has the colour of each `data-family`.

const KINDS = {
  ui: ["ui.action", "ui.change", "ui.recording"],
  http: ["http.server", "http.client"],
  db: ["db.query", "cache"],
  change: ["db.row", "file.edit", "deploy"],
  error: ["exception", "gap"],
  work: ["span", "process", "test"],
  said: ["message", "note"],
  model: ["llm.call", "retrieval"],
  tool: ["tool.call", "tool.result", "decision"],
};

const FAMILIES = new Map(Object.entries(KINDS).flatMap(([family, kinds]) => kinds.map((kind) => [kind, family])));

export function familyOf(kind: string, status?: string | null): string {
  return status === "error" ? "error" : (FAMILIES.get(kind) ?? "other");
}

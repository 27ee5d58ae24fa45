// An event as recorder/spec/README.md describes it.

export type Status = "ok" | "error" | "denied" | "unknown";
export type Data = Record<string, unknown>;

/** The optional fields. */
export interface Fields {
  id?: string;
  ts?: number;
  duration_ms?: number;
  status?: Status;
  parent?: string;
  links?: { cid: string; id: string }[];
  session?: string;
  attachment?: { media_type: string; content: unknown };
  blocks?: string;
  secrets?: string[];
  base64?: { request_body?: string; response_body?: string };
  result?: { labels: string[]; rows: unknown[]; statement?: string };
  raw?: Data;
  redis?: unknown[];
}

export interface RecordedEvent extends Fields {
  cid: string;
  id: string;
  ts: number;
  kind: string;
  name: string;
  service: string;
  data: Data;
}

export interface Block {
  /** The id of the bundle. It is empty if nothing is being recorded. */
  id: string;
}

export interface BundleOptions {
  /** Joins the bundle with this id or `traceparent`, instead of starting a new one. */
  id?: string;
  /** Groups bundles, such as the turns of one conversation. */
  session?: string;
  /** The AI agent whose run this is. */
  agent?: string;
}

export interface LogOptions {
  /** The id of the event that caused this one. The default is the enclosing span. */
  parent?: string;
  /** Further causes, in any bundle. */
  links?: { cid: string; id: string }[];
  status?: "ok" | "error" | "denied" | "unknown";
  durationMs?: number;
  /** An event whose id is already in the bundle is not stored again. */
  id?: string;
}

/** Runs `work` in a bundle of its own, until it returns or its promise settles. An error marks the bundle as failed. */
export function bundle<Result>(name: string, work: (block: Block) => Result): Result;
export function bundle<Result>(name: string, options: BundleOptions, work: (block: Block) => Result): Result;

/** Runs `work` as a timed span of the current bundle. */
export function span<Result>(name: string, work: (block: Block) => Result): Result;
export function span<Result>(name: string, data: object, work: (block: Block) => Result): Result;

/** Records an event in the current bundle, and returns its id for use as a `parent`. `data` is copied now. */
export function log(kind: string, name: string, data?: object, options?: LogOptions): string;

/** Waits until the events so far are stored. Gives false after the timeout, or if events were lost since the last call. */
export function flush(timeoutMs?: number): Promise<boolean>;

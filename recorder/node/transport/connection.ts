// A helper process and the socket to it, as recorder/spec/README.md describes them.
// The socket is read and written by its descriptor and never waits. So it works while the process exits, does not
// keep the process alive, and does not depend on the event loop, whose timers a test may have replaced.

import type { Socket } from "node:net";

import { withoutPauses } from "../core/pauses";
import { parseJson, readSync, spawn, stringify, writeSync } from "../core/real";
import { settings } from "../core/settings";

export interface Reply {
  type: string;
  error?: string;
  warning?: string;
  unconfirmed?: boolean;
}

interface Pipe extends Socket {
  _handle: { fd: number; readStop(): void };
}

const HEADER_BYTES = 4;
const HELLO = frame(stringify({ type: "hello", version: 1, encoding: "json" }));
const chunk = Buffer.alloc(4096);

export function frame(payload: string): Buffer {
  const bytes = Buffer.from(`    ${payload}`);
  bytes.writeUInt32BE(bytes.length - HEADER_BYTES);
  return bytes;
}

export class Connection {
  isClosed = false;
  private readonly socket: Pipe;
  private readonly descriptor: number;
  private readonly unwritten = [HELLO];
  private unread = Buffer.alloc(0);

  constructor() {
    const inherited = Object.entries(settings.environment).filter(([name]) => !name.startsWith("PYTHON"));
    const helper = [settings.environment.CRUMBS_PYTHON ?? "", "-P", "-m", "crumbs_ingest.helper"];
    const shell = spawn("/bin/sh", ["-c", 'cd "$0"; "$@" <&3 3<&- &', settings.folder, ...helper], {
      env: { ...Object.fromEntries(inherited), CRUMBS_OFF: "1" },
      detached: true,
      stdio: ["ignore", "ignore", "ignore", "pipe"],
    });
    shell.on("error", () => (this.isClosed = true)).unref();
    this.socket = shell.stdio[3] as Pipe;
    this.socket.on("error", () => (this.isClosed = true)).unref();
    this.socket._handle.readStop();
    this.descriptor = this.socket._handle.fd;
  }

  get isWritten(): boolean {
    return this.unwritten.length === 0;
  }

  /** Writes at once, unless the socket is full. */
  send(bytes: Buffer): void {
    if (this.unwritten.push(bytes) === 1) this.untilBlocked(() => this.write());
  }

  /** Writes what the socket takes now, and returns the replies that have come. */
  exchange(): Reply[] {
    withoutPauses(() => {
      this.untilBlocked(() => this.write());
      this.untilBlocked(() => this.read());
    });
    const replies: Reply[] = [];
    while (this.unread.length >= HEADER_BYTES) {
      const end = HEADER_BYTES + this.unread.readUInt32BE();
      if (this.unread.length < end) break;
      replies.push(parseJson(this.unread.toString("utf8", HEADER_BYTES, end)) as Reply);
      this.unread = this.unread.subarray(end);
    }
    return replies;
  }

  close(): void {
    this.socket.destroy();
  }

  /** Returns whether there may be more to do, as `read` does. */
  private write(): boolean {
    const [bytes] = this.unwritten;
    if (!bytes) return false;
    const count = writeSync(this.descriptor, bytes);
    if (count < bytes.length) this.unwritten[0] = bytes.subarray(count);
    else this.unwritten.shift();
    return count === bytes.length;
  }

  private read(): boolean {
    const count = readSync(this.descriptor, chunk, 0, chunk.length, null);
    if (count === 0) this.isClosed = true;
    this.unread = Buffer.concat([this.unread, chunk.subarray(0, count)]);
    return count === chunk.length;
  }

  private untilBlocked(step: () => boolean): void {
    try {
      while (!this.socket.destroyed && step());
    } catch (error) {
      if (error instanceof RangeError) throw error; // the stack is full, and the socket is sound
      const { code } = error as NodeJS.ErrnoException;
      if (code !== "EAGAIN" && code !== "EINTR") this.isClosed = true;
    }
  }
}

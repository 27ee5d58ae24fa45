// Keeps the last half minute of the page in memory, and stops where that would slow the page down.

import { record } from "@rrweb/record";

import { attempt, listen, safely } from "../guard";
import { sizeOf } from "./attributes";
import { EventMasker } from "./events";
import { encode, EVENT, IMAGE_SIZE, type PageEvent, SOURCE } from "./format";
import type { Host, PageScript, Recorder, Taken } from "./host";

const KEPT_MS = 30_000;
const MAX_ELEMENTS = 10_000;
/** The nodes and changes of one segment, which is a snapshot and the half minute after it. */
const MAX_SIZE = 100_000;
const MAX_CHARACTERS = 8_000_000;
const ELEMENTS_BETWEEN_COUNTS = 500;
const RESUME_AFTER_MS = 10_000;
const LONGEST_WAIT_FOR_IDLE_MS = 2000;
const POINTER: unknown[] = [SOURCE.mouseMove, SOURCE.mouse, SOURCE.touchMove];

export const startRecorder: PageScript["startRecorder"] = (host, onLimit) => new PageRecorder(host, onLimit);

class PageRecorder implements Recorder {
  private segments: PageEvent[][] = [];
  private readonly masker: EventMasker;
  private stopRrweb: (() => void) | undefined;
  private stopped: { reason: string; until: number } | undefined;
  private snapshotIsDue = false;
  private elementsAdded = 0;
  /** It is made before rrweb's own observer and so is called first, in time to keep a huge addition from that. */
  private readonly growth = new MutationObserver(safely((records) => this.checkGrowth(records)));

  constructor(
    private readonly host: Host,
    private readonly onLimit: (reason: string, whole: boolean) => void,
  ) {
    this.masker = new EventMasker(host);
    const noteImage = safely(({ target }: Event) => this.noteImage(target));
    document.addEventListener("load", noteImage, true);
    listen("focusout", (event) => this.noteField(event.composedPath()[0]));
    this.start();
  }

  resume(): void {
    if (this.stopped && Date.now() > this.stopped.until) this.start();
  }

  take(zero: number): Taken {
    if (this.stopped) return { reason: this.stopped.reason };
    const now = Date.now();
    const from = Math.max(zero - KEPT_MS, this.segments[0]?.[0]?.timestamp ?? zero);
    // What lies before the half minute is needed for the page's state, and takes no time in the replay.
    const first = this.segments.filter(([meta]) => meta && meta.timestamp <= from).length - 1;
    const events = this.segments
      .slice(Math.max(0, first))
      .flat()
      .filter(({ timestamp, data }) => timestamp >= from || !POINTER.includes(data.source))
      .map((event) => ({ ...event, timestamp: Math.max(event.timestamp, from) - from }));
    const json = encode(events);
    if (json.length > MAX_CHARACTERS) return { reason: "the recording was larger than 8 MB" };
    return { json, fromMs: from - zero, untilMs: now - zero, lacks: unreadableStyles() };
  }

  private start(): void {
    if (this.isTooLarge()) return;
    this.stopped = undefined;
    this.growth.observe(document, { childList: true, subtree: true });
    this.stopRrweb = record({
      emit: safely((event) => this.add(event as PageEvent)),
      blockSelector: "[data-crumbs-ignore]",
      slimDOMOptions: "all",
      sampling: { mousemove: 100, scroll: 150 },
      // rrweb also shows this the errors of the page's own calls to a stylesheet, which must reach the page.
      errorHandler: (error) => Object.prototype.toString.call(error) !== "[object DOMException]",
    });
    const lacks = unreadableStyles();
    if (!this.stopRrweb) this.stop("rrweb could not read the page", Infinity);
    else if (lacks) this.onLimit(lacks, false);
  }

  private stop(reason: string, forMs = RESUME_AFTER_MS): void {
    if (!this.stopped) this.onLimit(reason, true);
    this.stopped = { reason, until: Date.now() + forMs };
    this.segments = [];
    this.growth.disconnect();
    attempt(() => this.stopRrweb?.());
    this.stopRrweb = undefined;
  }

  private add(event: PageEvent): void {
    if (this.stopped) return;
    if (event.type === EVENT.meta) {
      this.segments = [...this.segments.slice(-1), []];
      this.masker.size = 0;
    }
    const segment = this.segments[this.segments.length - 1];
    const masked = this.masker.mask(event);
    if (!segment || !masked) return;
    segment.push(masked);
    if (this.masker.size > MAX_SIZE) {
      const reason = `the page made more than ${MAX_SIZE.toLocaleString("en")} nodes and changes in half a minute`;
      // rrweb is in the middle of its work, and may not have returned the function that stops it.
      queueMicrotask(safely(() => this.stop(reason, KEPT_MS * 2)));
    } else if (event.timestamp - (segment[0]?.timestamp ?? 0) > KEPT_MS && !this.snapshotIsDue) {
      this.scheduleSnapshot();
    }
  }

  private scheduleSnapshot(): void {
    this.snapshotIsDue = true;
    const snapshot = safely(() => {
      this.snapshotIsDue = false;
      if (!this.stopped && !this.isTooLarge()) record.takeFullSnapshot(true);
    });
    if ("requestIdleCallback" in window) requestIdleCallback(snapshot, { timeout: LONGEST_WAIT_FOR_IDLE_MS });
    else this.host.later(snapshot, LONGEST_WAIT_FOR_IDLE_MS);
  }

  private checkGrowth(records: MutationRecord[]): void {
    for (const { addedNodes } of records) {
      for (const node of addedNodes as unknown as Node[]) {
        this.elementsAdded += node instanceof Element ? 1 + node.getElementsByTagName("*").length : 0;
      }
      if (this.elementsAdded > ELEMENTS_BETWEEN_COUNTS) {
        this.elementsAdded = 0;
        this.isTooLarge();
        return;
      }
    }
  }

  /** Stops the recording if it is. */
  private isTooLarge(): boolean {
    const { length } = document.getElementsByTagName("*");
    if (length <= MAX_ELEMENTS) return false;
    const [has, limit] = [length, MAX_ELEMENTS].map((count) => count.toLocaleString("en")) as [string, string];
    this.stop(`the page has ${has} elements, and recording more than ${limit} would slow it down`);
    return true;
  }

  private noteImage(image: unknown): void {
    if (!(image instanceof HTMLImageElement) || !this.isRecorded(image)) return;
    const attributes = [{ id: record.mirror.getId(image), pairs: [[IMAGE_SIZE, sizeOf(image)]] }];
    const data = { source: SOURCE.mutation, attributes, adds: [], texts: [], removes: [] };
    this.segments[this.segments.length - 1]?.push({ type: EVENT.change, timestamp: Date.now(), data });
    this.masker.size++;
  }

  /** An unmasked field shows its value once it has been left. */
  private noteField(field: unknown): void {
    if (!(field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement) || !this.isRecorded(field)) return;
    if (/^(?:checkbox|radio|submit|button|reset)$/.test(field.type)) return;
    const data = { source: SOURCE.input, id: record.mirror.getId(field), text: field.value, isChecked: false };
    this.add({ type: EVENT.change, timestamp: Date.now(), data });
  }

  private isRecorded(element: Element): boolean {
    return record.mirror.getId(element) > 0 && !element.closest("[data-crumbs-ignore]");
  }
}

function unreadableStyles(): string | undefined {
  const closed = Array.from(document.styleSheets).find((sheet) => sheet.href && !attempt(() => sheet.cssRules));
  if (!closed?.href) return undefined;
  return `the stylesheets from ${new URL(closed.href).origin}, which a script may read only if their link has crossorigin`;
}

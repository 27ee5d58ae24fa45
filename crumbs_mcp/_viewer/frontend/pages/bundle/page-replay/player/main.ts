// page-player.js: rrweb's replayer, which is loaded only for a bundle with a page's recording.
//
// It builds the page in a frame whose sandbox allows no script, form, window or navigation. The frame inherits the
// viewer's policy, which lets it load nothing.

import { Replayer } from "@rrweb/replay";

import type { Size } from "../screen";
import { decode, isClick } from "./decode";

const SILENT = { log: () => undefined, warn: () => undefined };
const STYLES = [
  "[data-crumbs-blocked], canvas, video, iframe:not([src]) { background: #8882 }",
  "[data-crumbs-blocked] { background: repeating-linear-gradient(45deg, #8882 0 6px, #8884 6px 12px) !important }",
];

globalThis.openPageRecording = (json, root, onResize) => {
  const events = decode(json);
  const replayer = new Replayer(events, {
    root,
    logger: SILENT,
    mouseTail: false,
    triggerFocus: false,
    // A paused animation would often show a dialog or an alert before it has faded in.
    pauseAnimation: false,
    useVirtualDom: false,
    insertStyleRules: STYLES,
  });
  replayer.iframe.title = "The recorded page";
  replayer.on("resize", (size) => onResize(size as Size));
  // rrweb applies the events before a moment, and not those at it.
  const through = (ms: number) => Math.max(0, ms) + 1;
  return {
    seek: (ms) => replayer.pause(through(ms)),
    play: (ms) => replayer.play(through(ms)),
    clicks: events.filter(isClick).map(({ timestamp }) => timestamp - (events[0]?.timestamp ?? 0)),
    destroy: () => replayer.destroy(),
  };
};

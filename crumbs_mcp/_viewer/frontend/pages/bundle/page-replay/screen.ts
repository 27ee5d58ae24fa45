// What the pane needs of a page's recording and of a test's screenshots alike. Times count from their start.

export interface Screen {
  /** Shows a moment, and stays there. */
  seek: (ms: number) => void;
  /** Goes on from a moment in real time. Without it, `seek` is called for each frame. */
  play?: (ms: number) => void;
  /** When the person clicked. */
  clicks: number[];
  destroy: () => void;
}

export interface Size {
  width: number;
  height: number;
}

/** Draws into `root`, and tells `onResize` the size in the page's own pixels. Throws if the JSON is no recording. */
export type OpenScreen = (json: string, root: HTMLElement, onResize: (size: Size) => void) => Screen;

declare global {
  /** Set by page-player.js. */
  var openPageRecording: OpenScreen | undefined;
}

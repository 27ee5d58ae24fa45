import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { useWindowEvent } from "../../../lib/useWindowEvent";
import { nextFrame, type Track, type TrackItem } from "./track";

export interface Playback {
  track: Track;
  current: TrackItem | undefined;
  playing: boolean;
  speed: number;
  setSpeed: (speed: number) => void;
  toggle: () => void;
  /** Pauses, and selects the item if there is one. */
  jumpTo: (item: TrackItem | undefined) => void;
}

/** Moves the selection along a track over time. The selection is the only position, so whatever shows it keeps step. */
export function usePlayback(track: Track, current: TrackItem | undefined, select: (item: TrackItem) => void): Playback {
  const [playing, setPlaying] = useState(false);
  const [speed, setSpeed] = useState(1);
  const index = current?.index ?? 0;
  const latestSelect = useRef(select);
  latestSelect.current = select;

  useLayoutEffect(() => {
    if (!playing) return;
    const frame = nextFrame(track, index, speed);
    const next = track[frame.index];
    if (!next || frame.index === index) {
      setPlaying(false);
      return;
    }
    const timer = setTimeout(() => latestSelect.current(next), frame.delay);
    return () => clearTimeout(timer);
  }, [playing, track, index, speed]);

  // Following a link, or going back, pauses.
  useWindowEvent("hashchange", () => setPlaying(false));

  function jumpTo(item: TrackItem | undefined) {
    setPlaying(false);
    if (item) select(item);
  }

  function toggle() {
    if (!playing && index === track.length - 1) jumpTo(track[0]);
    setPlaying(!playing);
  }

  return { track, current, playing, speed, setSpeed, toggle, jumpTo };
}

// Keeps the page and the selected event in step, whichever of them moves. Times count from the start of the bundle.

import { useLayoutEffect, useRef, useState } from "preact/hooks";

import type { PageRecording } from "../../../api/answers";
import { clamp } from "../../../lib/numbers";
import type { Bundle, BundleEvent } from "../bundle";
import type { Screen } from "./screen";

export interface Following {
  bundle: Bundle;
  event: BundleEvent | undefined;
  /** Selects an event, and pauses the bundle's own player. */
  onSelect: (event: BundleEvent | undefined) => void;
}

/** A test and its steps are shown by what they led to. */
export function momentOf(event: BundleEvent | undefined): number | undefined {
  if (!event || event.at === null) return undefined;
  return event.at + (event.kind === "ui.action" || event.kind === "test" ? (event.duration ?? 0) : 0);
}

export function usePageTime(screen: Screen | undefined, { start, end }: PageRecording, following: Following) {
  const [time, setTime] = useState(start);
  const [playingFrom, setPlayingFrom] = useState<number>();
  /** The event that the page's own movement selected, which must not move the page in turn. */
  const reached = useRef<BundleEvent | undefined>(undefined);
  const { event } = following;

  const follow = useRef<(moment: number) => void>(setTime);
  follow.current = (moment) => {
    const events = following.bundle.events.filter(({ kind }) => kind !== "ui.recording");
    const latest = events.findLast(({ at }) => at !== null && at <= moment) ?? events[0];
    setTime(moment);
    if (latest === event) return;
    reached.current = latest;
    following.onSelect(latest);
  };

  useLayoutEffect(() => {
    if (event && event === reached.current) return;
    reached.current = undefined;
    const moment = clamp(momentOf(event) ?? end, start, end);
    setPlayingFrom(undefined);
    setTime(moment);
  }, [event, start, end]);

  const pausedAt = playingFrom === undefined ? time : undefined;
  useLayoutEffect(() => {
    if (pausedAt !== undefined) screen?.seek(pausedAt - start);
  }, [screen, pausedAt, start]);

  useLayoutEffect(() => {
    if (!screen || playingFrom === undefined) return;
    const began = performance.now();
    screen.play?.(playingFrom - start);
    let frame = requestAnimationFrame(function advance() {
      const moment = Math.min(end, playingFrom + performance.now() - began);
      if (!screen.play) screen.seek(moment - start);
      follow.current(moment);
      if (moment < end) frame = requestAnimationFrame(advance);
      else setPlayingFrom(undefined);
    });
    return () => cancelAnimationFrame(frame);
  }, [screen, playingFrom, start, end]);

  function toggle() {
    following.onSelect(undefined);
    // From a selected event there is only a moment left to see, so the first play begins at the start.
    const from = reached.current && time < end ? time : start;
    reached.current ??= event;
    setPlayingFrom(playingFrom === undefined ? from : undefined);
  }

  function moveTo(moment: number) {
    reached.current ??= event;
    setPlayingFrom(undefined);
    follow.current(clamp(moment, start, end));
  }

  return { time, playing: playingFrom !== undefined, toggle, moveTo };
}

import "./player.css";

import { useMemo } from "preact/hooks";

import { IconButton } from "../../../components/IconButton";
import { clock, cssPercent, duration, grouped } from "../../../lib/format";
import { useCopy } from "../../../lib/useCopy";
import { useKeys } from "../../../lib/useKeys";
import { revealInspector } from "../inspector/Inspector";
import { type Flag, gapAfter, LONGEST_STAY_MS, nextFlagged, previousFlagged, progress, type Track } from "./track";
import type { Playback } from "./usePlayback";

const SPEEDS = [0.5, 1, 2, 4, 16, 64];
/** Marks on the slider are rounded to this many places, so that a long track has a bounded number. */
const MARK_PLACES = 300;

interface Props {
  playback: Playback;
  runLength: number;
  /** The address of the current moment. */
  link: string;
}

export function Player({ playback, runLength, link }: Props) {
  const { track, current, playing, speed, setSpeed, toggle, jumpTo } = playback;
  const index = current?.index ?? 0;
  const failures = useMemo(() => marks(track, "failed"), [track]);
  const edits = useMemo(() => marks(track, "edit"), [track]);
  const [copyStatus, copyLink] = useCopy(link);

  const back = () => jumpTo(track[index - 1]);
  const forward = () => jumpTo(track[index + 1]);
  const seek = (find: typeof nextFlagged, flag: Flag) => () => {
    jumpTo(find(track, index, flag));
    revealInspector();
  };
  const nextFailure = seek(nextFlagged, "failed");
  const nextEdit = seek(nextFlagged, "edit");
  const shiftSpeed = (by: number) => setSpeed(SPEEDS[SPEEDS.indexOf(speed) + by] ?? speed);
  useKeys({
    " ": toggle,
    ArrowLeft: back,
    ArrowRight: forward,
    Home: () => jumpTo(track[0]),
    End: () => jumpTo(track.at(-1)),
    f: nextFailure,
    F: seek(previousFlagged, "failed"),
    e: nextEdit,
    E: seek(previousFlagged, "edit"),
    "+": () => shiftSpeed(1),
    "-": () => shiftSpeed(-1),
    c: copyLink,
  });

  const position = current && `${grouped(index + 1)} / ${grouped(track.length)}`;
  const gap = playing ? gapAfter(track, index) : 0;

  return (
    <section class="player" aria-label="Player">
      <div class="controls">
        <IconButton icon="back" label="Step back" onClick={back} />
        <IconButton icon={playing ? "pause" : "play"} label={playing ? "Pause" : "Play"} onClick={toggle} primary />
        <IconButton icon="forward" label="Step on" onClick={forward} />
      </div>
      <div class="scrubber">
        <div class="marks">
          {edits}
          {failures}
        </div>
        <input
          type="range"
          aria-label="Position"
          aria-valuetext={position}
          min={0}
          max={track.length - 1}
          value={index}
          style={{ "--played": cssPercent(progress(track, index)) }}
          onInput={(event) => jumpTo(track[event.currentTarget.valueAsNumber])}
        />
        <span class="aside" role="status">
          {copyStatus ?? (gap > LONGEST_STAY_MS && `skipping ${duration(gap)}`)}
        </span>
      </div>
      <output>
        {current && current.at !== null && <strong>{clock(current.at, runLength)}</strong>}
        <span class="faint">{position}</span>
      </output>
      <div class="controls">
        <select aria-label="Speed" value={speed} onChange={(event) => setSpeed(Number(event.currentTarget.value))}>
          {SPEEDS.map((speed) => (
            <option value={speed}>{speed}×</option>
          ))}
        </select>
        <button type="button" class="failed" disabled={failures.length === 0} onClick={nextFailure}>
          Next failure
        </button>
        <button type="button" class="edit" disabled={edits.length === 0} onClick={nextEdit}>
          Next edit
        </button>
        <IconButton icon="link" label="Copy a link to this moment" onClick={copyLink} />
      </div>
    </section>
  );
}

function marks(track: Track, flag: Flag) {
  const places = track
    .filter((item) => item[flag])
    .map((item) => Math.round(MARK_PLACES * progress(track, item.index)));
  return [...new Set(places)].map((place) => <i class={flag} style={{ left: cssPercent(place / MARK_PLACES) }} />);
}

import "./page-replay.css";

import type { ComponentChildren } from "preact";
import { useCallback, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

import type { PageRecording } from "../../../api/answers";
import { ask } from "../../../api/client";
import { useAnswer, useLoaded } from "../../../api/useAnswer";
import { IconButton } from "../../../components/IconButton";
import { ErrorBoundary, Problem } from "../../../components/Problem";
import { useKeys } from "../../../lib/useKeys";
import type { BundleEvent } from "../bundle";
import type { OpenScreen, Screen, Size } from "./screen";
import { openScreenshots } from "./screenshots";
import { type Following, momentOf, usePageTime } from "./usePageTime";

const SLIDER_STEP_MS = 50;

/** Puts the page above the side panel, if the bundle has a recording of it. */
export function PageReplay({ children, ...following }: Following & { children: ComponentChildren }) {
  const { events } = following.bundle;
  const isRecorded = useMemo(() => events.some(({ kind }) => kind === "ui.recording"), [events]);
  if (!isRecorded) return <>{children}</>;
  return (
    <div class="beside">
      <Pane {...following} />
      {children}
    </div>
  );
}

/** What the person saw, at the moment of the selected event. */
function Pane(props: Following) {
  const { data: recordings = [] } = useAnswer("recordings", { id: props.bundle.id });
  const [large, setLarge] = useState(false);
  const moment = momentOf(props.event) ?? 0;
  // A later recording also holds the time before it, so one is left only for a moment that it lacks.
  const shown = useRef<PageRecording | undefined>(undefined);
  const covers = (one: PageRecording) => one.start <= moment && moment <= one.end;
  if (!shown.current || !covers(shown.current)) {
    shown.current = recordings.findLast(covers) ?? shown.current ?? recordings.at(-1);
  }
  const recording = shown.current;
  if (!recording) return null;

  return (
    <section class="page-replay" aria-label="The page" data-large={large || undefined}>
      {recording.question && (
        <ErrorBoundary resetOn={recording}>
          <Replay
            key={recording.seq}
            {...props}
            recording={recording}
            large={large}
            onEnlarge={() => setLarge(!large)}
          />
        </ErrorBoundary>
      )}
      {recording.remark && (
        <p class="remark">
          <bdi>{recording.remark}</bdi>
        </p>
      )}
    </section>
  );
}

interface ReplayProps extends Following {
  recording: PageRecording;
  large: boolean;
  onEnlarge: () => void;
}

function Replay({ recording, large, onEnlarge, ...following }: ReplayProps) {
  const { id } = following.bundle;
  const { data: content, error } = useLoaded(useCallback(() => load(id, recording), [id, recording]));
  const root = useRef<HTMLDivElement>(null);
  const [screen, setScreen] = useState<Screen>();
  const [size, setSize] = useState<Size>();
  const [isBroken, setIsBroken] = useState(false);

  useLayoutEffect(() => {
    if (!content || !root.current) return;
    try {
      const opened = content.open(content.json, root.current, setSize);
      setScreen(opened);
      return opened.destroy;
    } catch {
      setIsBroken(true);
    }
  }, [content]);

  const { time, playing, toggle, moveTo } = usePageTime(screen, recording, following);
  const { stage, scale } = useScale(size);
  useKeys({ p: toggle });

  if (error) return <Problem error={error} />;
  if (isBroken) return <p class="remark">This recording cannot be played.</p>;
  const length = Math.max(1, recording.end - recording.start);
  const place = (ms: number) => ({ left: `${(100 * ms) / length}%` });
  const failures = following.bundle.events.filter((event) => isFailureIn(recording, event));
  return (
    <>
      <div ref={stage} class="page-stage" style={{ aspectRatio: size && `${size.width} / ${size.height}` }}>
        <div ref={root} class="page-screen" inert style={{ ...pixels(size), scale: String(scale) }} />
      </div>
      <div class="page-controls">
        <IconButton
          icon={playing ? "pause" : "play"}
          label={playing ? "Pause the page" : "Play the page"}
          onClick={toggle}
        />
        <div class="page-track">
          {screen?.clicks.map((ms, index) => (
            <i key={index} style={place(ms)} />
          ))}
          {failures.slice(0, 50).map(({ seq, at }) => (
            <i key={`e${seq}`} class="failure" style={place((at ?? 0) - recording.start)} />
          ))}
          <input
            type="range"
            aria-label="Time in the page"
            max={Math.ceil(length / SLIDER_STEP_MS) * SLIDER_STEP_MS}
            step={SLIDER_STEP_MS}
            value={time - recording.start}
            onInput={({ currentTarget }) => moveTo(recording.start + currentTarget.valueAsNumber)}
          />
        </div>
        <output title="From the bundle's first event">{(time / 1000).toFixed(1).replace("-", "−")} s</output>
        <IconButton icon="enlarge" label="Enlarge the page" pressed={large} onClick={onEnlarge} />
      </div>
    </>
  );
}

async function load(id: string, { seq, question }: PageRecording): Promise<{ json: string; open: OpenScreen }> {
  const params = { id, e: String(seq) };
  if (question === "screenshots") return { json: await ask(question, params), open: openScreenshots };
  // rrweb never closes its frame's document, which would keep this one from ever being loaded.
  if (document.readyState !== "complete") await new Promise((loaded) => addEventListener("load", loaded));
  // An exported file has the player in it.
  const player = globalThis.openPageRecording ?? import(new URL("page-player.js", location.href).href);
  const [json] = await Promise.all([ask("page", params), player]);
  if (!globalThis.openPageRecording) throw new Error("The page's player could not be loaded.");
  return { json, open: globalThis.openPageRecording };
}

/** The page keeps its own size, and is scaled to fit the stage. */
function useScale(size: Size | undefined) {
  const stage = useRef<HTMLDivElement>(null);
  const [room, setRoom] = useState<Size>({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => entry && setRoom(entry.contentRect));
    if (stage.current) observer.observe(stage.current);
    return () => observer.disconnect();
  }, []);
  return { stage, scale: size ? Math.min(1, room.width / size.width, room.height / size.height) : 0 };
}

function pixels(size: Size | undefined) {
  return size && { width: `${size.width}px`, height: `${size.height}px` };
}

function isFailureIn({ start, end }: PageRecording, { failed, at }: BundleEvent): boolean {
  return failed && at !== null && start <= at && at <= end;
}

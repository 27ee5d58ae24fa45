// Zooming and panning.

import type { TargetedPointerEvent, TargetedWheelEvent } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { clamp } from "../../lib/numbers";
import { useKept } from "../../lib/visit";
import type { Box, Point, Size } from "./layout/plan";

interface View extends Point {
  scale: number;
}

const MARGIN = 16;
const [SMALLEST, LARGEST_FIT, LARGEST] = [0.1, 1.1, 2.5];
/** A pointer that moves less than so many pixels has clicked. */
const DRAG_FROM = 4;

/** The drawing fits its frame until the reader moves it. Their view is kept under `name`, for Back. */
export function useViewport(drawing: Size, name: string) {
  const frame = useRef<HTMLDivElement>(null);
  const [size, setSize] = useState<Size>({ width: 0, height: 0 });
  const [moved, setView] = useKept<View | null>(`view of ${name}`);
  const drag = useRef<{ from: Point; view: View; began: boolean } | null>(null);
  const view = moved ?? fitted(drawing, size);

  useLayoutEffect(() => {
    const measure = () => setSize({ width: frame.current?.clientWidth ?? 0, height: frame.current?.clientHeight ?? 0 });
    const observer = new ResizeObserver(measure);
    if (frame.current) observer.observe(frame.current);
    measure();
    return () => observer.disconnect();
  }, []);

  function zoom(factor: number, at: Point = { x: size.width / 2, y: size.height / 2 }) {
    const scale = clamp(view.scale * factor, Math.min(SMALLEST, view.scale), LARGEST);
    const by = scale / view.scale;
    setView({ scale, x: at.x - (at.x - view.x) * by, y: at.y - (at.y - view.y) * by });
  }

  function pan(x: number, y: number) {
    if (x || y) setView({ ...view, x: view.x + x, y: view.y + y });
  }

  function reveal(box: Box) {
    const shift = (start: number, length: number, room: number) =>
      Math.max(0, -start) - Math.max(0, start + length - room);
    pan(
      shift(view.x + box.x * view.scale, box.width * view.scale, size.width),
      shift(view.y + box.y * view.scale, box.height * view.scale, size.height),
    );
  }

  const handlers = {
    onWheel(event: TargetedWheelEvent<HTMLElement>) {
      event.preventDefault();
      const { left, top } = event.currentTarget.getBoundingClientRect();
      const factor = Math.exp(-clamp(event.deltaY * (event.ctrlKey ? 5 : 1), -100, 100) / 400);
      zoom(factor, { x: event.clientX - left, y: event.clientY - top });
    },
    onPointerDown({ clientX: x, clientY: y, button }: TargetedPointerEvent<HTMLElement>) {
      drag.current = button === 0 ? { from: { x, y }, view, began: false } : null;
    },
    onPointerMove(event: TargetedPointerEvent<HTMLElement>) {
      const held = drag.current;
      if (!held || !event.buttons) return;
      const [x, y] = [event.clientX - held.from.x, event.clientY - held.from.y];
      held.began ||= Math.hypot(x, y) > DRAG_FROM;
      if (!held.began) return;
      event.currentTarget.setPointerCapture(event.pointerId);
      setView({ ...held.view, x: held.view.x + x, y: held.view.y + y });
    },
    onClickCapture(event: MouseEvent) {
      if (drag.current?.began) event.stopPropagation();
      drag.current = null;
    },
  };

  return { frame, view, handlers, zoom, pan, reveal, fit: () => setView(null) };
}

function fitted(drawing: Size, frame: Size): View {
  const room = (side: keyof Size) => Math.max(1, frame[side] - 2 * MARGIN) / Math.max(1, drawing[side]);
  const scale = Math.min(LARGEST_FIT, room("width"), room("height"));
  return { scale, x: (frame.width - drawing.width * scale) / 2, y: (frame.height - drawing.height * scale) / 2 };
}

import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { count, dateAndTime, DAY, MINUTE, timestamp } from "../../lib/format";
import { clamp } from "../../lib/numbers";
import { bundleHref } from "../../lib/route";
import { amount, type Deploy, type DriftChange } from "./drift";

// In pixels.
const HEIGHT = 220;
const PLOT = { left: 58, rightMargin: 14, top: 40, bottom: 194 };
const ONSET_LABEL_Y = 12;
const DEPLOY_LABEL_Y = 28;
const ROOM_PER_CHARACTER = 14;

const LONGEST_RELEASE = 20;
const TIME_TICKS = { start: 0, middle: 0.5, end: 1 };

interface Props {
  change: DriftChange;
  deploys: Deploy[];
}

/** One feature over time, with its onset and the deploys. It is drawn at the width that it gets. */
export function Chart({ change, deploys }: Props) {
  const figure = useRef<HTMLElement>(null);
  const [width, setWidth] = useState(0);

  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => setWidth(figure.current?.clientWidth ?? 0));
    if (figure.current) observer.observe(figure.current);
    return () => observer.disconnect();
  }, []);

  return <figure ref={figure}>{width > 0 && <Plot change={change} deploys={deploys} width={width} />}</figure>;
}

function Plot({ change, deploys, width }: Props & { width: number }) {
  const { series, since, unit, onset_range: onsetRange } = change;
  const times = [...series, ...deploys].map(({ time }) => preciseTime(time));
  if (since) times.push(preciseTime(since));
  const start = Math.min(...times);
  const length = Math.max(...times) - start;
  const highest = unit === "share" ? 1 : roundUp(Math.max(...series.map(({ value }) => value)));
  const plotWidth = width - PLOT.left - PLOT.rightMargin;
  const x = (time: string) => PLOT.left + plotWidth * clamp((preciseTime(time) - start) / (length || 1), 0, 1);
  const y = (value: number) => PLOT.bottom - (PLOT.bottom - PLOT.top) * (value / highest);

  return (
    <svg class="chart" viewBox={`0 0 ${width} ${HEIGHT}`} role="group" aria-label={`${change.feature} over time`}>
      {[0, highest / 2, highest].map((value) => (
        <>
          <line class="grid" x1={PLOT.left} x2={PLOT.left + plotWidth} y1={y(value)} y2={y(value)} />
          <text x={PLOT.left - 8} y={y(value) + 4} text-anchor="end">
            {amount(value, unit)}
          </text>
        </>
      ))}
      {onsetRange && (
        <rect
          class="band"
          x={x(onsetRange[0])}
          y={PLOT.top}
          width={x(onsetRange[1]) - x(onsetRange[0])}
          height={PLOT.bottom - PLOT.top}
        />
      )}
      <Deploys deploys={deploys} x={x} width={width} />
      {since && (
        <g class="onset">
          <Marker x={x(since)} y={ONSET_LABEL_Y} label="onset" labelOnLeft={x(since) > width / 2} />
        </g>
      )}
      {[...Map.groupBy(series, (point) => point.window)].map(([window, points]) => (
        <g class={window}>
          <polyline points={points.map(({ time, value }) => `${x(time)},${y(value)}`).join(" ")} />
          {points.map(({ time, value, runs }) => (
            <circle cx={x(time)} cy={y(value)} r="3">
              <title>{`${amount(value, unit)} in ${count(runs, "run")} from ${timestamp(time)}`}</title>
            </circle>
          ))}
        </g>
      ))}
      {Object.entries(TIME_TICKS).map(([anchor, share]) => (
        <text x={PLOT.left + share * plotWidth} y={HEIGHT - 6} text-anchor={anchor}>
          {tickLabel(start + share * length, length)}
        </text>
      ))}
    </svg>
  );
}

function Deploys({ deploys, x, width }: { deploys: Deploy[]; x: (time: string) => number; width: number }) {
  return (
    <>
      {deploys.map(({ time, release, commit, id, seq }, index) => {
        const name = `deploy ${release?.slice(0, LONGEST_RELEASE) ?? commit?.slice(0, 7) ?? ""}`;
        const labelOnLeft = x(time) > width / 2;
        const neighbour = deploys[labelOnLeft ? index - 1 : index + 1];
        const hasRoom = !neighbour || Math.abs(x(neighbour.time) - x(time)) > ROOM_PER_CHARACTER * name.length;
        return (
          <a class="deploy" href={bundleHref(id, seq)}>
            <title>{`${name}, ${timestamp(time)}`}</title>
            <Marker x={x(time)} y={DEPLOY_LABEL_Y} label={hasRoom ? name : ""} labelOnLeft={labelOnLeft} />
          </a>
        );
      })}
    </>
  );
}

function Marker({ x, y, label, labelOnLeft }: { x: number; y: number; label: string; labelOnLeft: boolean }) {
  return (
    <>
      <line x1={x} x2={x} y1={y - 10} y2={PLOT.bottom} />
      {label && (
        <text x={labelOnLeft ? x - 5 : x + 5} y={y} text-anchor={labelOnLeft ? "end" : "start"}>
          {label}
        </text>
      )}
    </>
  );
}

/** Epoch milliseconds with their fraction, which `Date.parse` drops. */
function preciseTime(time: string): number {
  const microseconds = /\.\d{3}(\d+)/.exec(time)?.[1] ?? "0";
  return Date.parse(time) + Number(`0.${microseconds}`);
}

function tickLabel(time: number, axisLength: number): string {
  const [date, timeOfDay] = dateAndTime(time);
  if (axisLength < MINUTE) return `${timeOfDay}Z`;
  if (axisLength < DAY) return `${timeOfDay.slice(0, 8)}Z`;
  return `${date.slice(5)} ${timeOfDay.slice(0, 5)}Z`;
}

/** The next number that is round, and whose half is too. */
function roundUp(value: number): number {
  const power = 10 ** Math.floor(Math.log10(value || 1));
  return power * ([1, 2, 3, 4, 6, 8].find((step) => step * power >= value) ?? 10);
}

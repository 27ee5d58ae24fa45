// One feature of a drift over time, with its onset and the deploys.

import { svg } from "./dom.js";
import { count, duration, moment } from "./format.js";
import { eventHref } from "./route.js";

const [HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [220, 58, 14, 40, 26];

export function amount(value, unit) {
  if (unit === "share") return `${Math.round(value * 100)}%`;
  return unit === "ms" ? duration(value) : value.toLocaleString("en", { maximumFractionDigits: 1 });
}

export function driftChart(change, deploys, width) {
  const ms = (time) => Date.parse(time) + Number(`0.${/\.\d{3}(\d+)/.exec(time)?.[1] ?? 0}`);
  const times = [...change.series.map(({ time }) => time), change.since, ...deploys.map(({ time }) => time)]
    .filter(Boolean)
    .map(ms);
  const [start, end] = [Math.min(...times), Math.max(...times)];
  const top = change.unit === "share" ? 1 : roundUp(Math.max(...change.series.map(({ value }) => value)));
  const x = (time) => LEFT + (width - LEFT - RIGHT) * Math.max(0, Math.min(1, (ms(time) - start) / (end - start || 1)));
  const y = (value) => HEIGHT - BOTTOM - (HEIGHT - TOP - BOTTOM) * (value / top);

  const level = (value) => [
    svg("line.grid", { x1: LEFT, x2: width - RIGHT, y1: y(value), y2: y(value) }),
    svg("text", { x: LEFT - 8, y: y(value) + 4, "text-anchor": "end" }, amount(value, change.unit)),
  ];
  const curve = ([window, points]) =>
    svg(
      window === "recent" ? "g.recent" : "g.baseline",
      svg("polyline", { points: points.map(({ time, value }) => `${x(time)},${y(value)}`).join(" ") }),
      points.map(({ time, value, runs }) =>
        svg(
          "circle",
          { cx: x(time), cy: y(value), r: 3 },
          svg("title", `${amount(value, change.unit)} in ${count(runs, "run")} from ${moment(time)}`),
        ),
      ),
    );
  const flag = (time, label, height) => {
    const right = x(time) > width / 2;
    return [
      svg("line", { x1: x(time), x2: x(time), y1: height - 10, y2: y(0) }),
      label && svg("text", { x: x(time) + (right ? -5 : 5), y: height, "text-anchor": right ? "end" : "start" }, label),
    ];
  };
  // A deploy that has another close on the side of its label goes without.
  const deploy = ({ time, release, commit, id, seq }, place) => {
    const name = `deploy ${(release ?? commit?.slice(0, 7) ?? "").slice(0, 20)}`;
    const beside = deploys[place + (x(time) > width / 2 ? -1 : 1)];
    const label = (!beside || Math.abs(x(beside.time) - x(time)) > 14 * name.length) && name;
    return svg(
      "a.deploy",
      { href: eventHref(id, seq) },
      svg("title", `${name}, ${moment(time)}`),
      flag(time, label, 28),
    );
  };
  const tick = (share, anchor) => {
    const text = new Date(start + share * (end - start)).toISOString();
    const label =
      end - start < 60e3
        ? text.slice(11)
        : end - start < 86400e3
          ? `${text.slice(11, 19)}Z`
          : `${text.slice(5, 10)} ${text.slice(11, 16)}Z`;
    return svg("text", { x: LEFT + share * (width - LEFT - RIGHT), y: HEIGHT - 6, "text-anchor": anchor }, label);
  };
  const [from, to] = change.onset_range?.map(x) ?? [];
  return svg(
    "svg.chart",
    { viewBox: `0 0 ${width} ${HEIGHT}`, role: "group", "aria-label": `${change.feature} over time` },
    [0, top / 2, top].map(level),
    change.onset_range && svg("rect.band", { x: from, width: to - from, y: TOP, height: y(0) - TOP }),
    deploys.map(deploy),
    change.since && svg("g.onset", flag(change.since, "onset", 12)),
    [...Map.groupBy(change.series, (point) => point.window)].map(curve),
    [tick(0, "start"), tick(0.5, "middle"), tick(1, "end")],
  );
}

function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value || 1));
  return [1, 2, 3, 4, 6, 8, 10].map((step) => step * power).find((top) => top >= value);
}

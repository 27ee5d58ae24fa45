// Steps, scrubs and plays through a track: items in order, each with `seq`, `at`, `failed` and `edit`.

import { fill, h } from "./dom.js";
import { clock, duration, percent } from "./format.js";
import { icon, iconButton } from "./parts.js";

const SPEEDS = [0.5, 1, 2, 4, 16, 64];
// A request is over before the eye sees it, and an agent may wait for hours.
const [SHORTEST_MS, LONGEST_MS] = [600, 2000];
const FRAME_MS = 40;
const MARKS = 300;

export function player(length, select, link) {
  let track = [];
  let place = 0;
  let timer = null;
  const toggleButton = iconButton("play", "Play", toggle);
  const scrub = ({ target }) => jump(target.valueAsNumber);
  const slider = h("input", { type: "range", min: 0, "aria-label": "Position", oninput: scrub });
  const speed = h(
    "select",
    { "aria-label": "Speed" },
    SPEEDS.map((n) => h("option", { value: n, selected: n === 1 }, `${n}×`)),
  );
  const [marks, readout, aside] = [h("div.marks"), h("output"), h("span.aside", { role: "status" })];
  const seeker = (flag, label) => h(`button.${flag}`, { type: "button", onclick: () => seek(flag, 1) }, label);
  const seekers = { failed: seeker("failed", "Next failure"), edit: seeker("edit", "Next edit") };
  toggleButton.classList.add("primary");

  function jump(to) {
    pause();
    if (track[to]) select(track[to].seq);
  }

  /** It goes round, so that the only failure is found from anywhere. */
  function seek(flag, direction) {
    for (let far = 1; far <= track.length; far++) {
      const to = (place + direction * far + track.length) % track.length;
      if (track[to][flag]) return jump(to);
    }
  }

  function pauseAfter(from) {
    return track[from].at === null || track[from + 1].at === null ? 0 : track[from + 1].at - track[from].at;
  }

  function schedule() {
    let [to, wait] = [place, 0];
    while (wait < FRAME_MS && to < track.length - 1) {
      wait += Math.min(LONGEST_MS, Math.max(SHORTEST_MS, pauseAfter(to++))) / speed.value;
    }
    if (to === place) return pause();
    if (pauseAfter(place) > LONGEST_MS) aside.textContent = `skipping ${duration(pauseAfter(place))}`;
    timer = setTimeout(() => {
      if (!slider.isConnected) return;
      select(track[to].seq);
      schedule();
    }, wait);
  }

  function pause() {
    clearTimeout(timer);
    timer = null;
    showButton("play", "Play");
  }

  function toggle() {
    if (timer) return pause();
    if (place === track.length - 1) jump(0);
    showButton("pause", "Pause");
    schedule();
  }

  function showButton(name, label) {
    fill(toggleButton, icon(name)).setAttribute("aria-label", (toggleButton.title = label));
  }

  function faster(by) {
    speed.selectedIndex = Math.max(0, Math.min(SPEEDS.length - 1, speed.selectedIndex + by));
  }

  async function copy() {
    try {
      await navigator.clipboard.writeText(link());
      aside.textContent = "link copied";
    } catch {
      aside.textContent = "copy the address bar";
    }
  }

  function load(items) {
    pause();
    track = items;
    slider.max = track.length - 1;
    fill(
      marks,
      Object.entries(seekers)
        .reverse()
        .map(([flag, button]) => {
          const places = new Set(
            track.flatMap((item, n) => (item[flag] ? Math.round((MARKS * n) / (track.length - 1 || 1)) : [])),
          );
          button.disabled = !places.size;
          return [...places].map((mark) => h(`i.${flag}`, { style: { left: percent(mark / MARKS) } }));
        }),
    );
  }

  function mark(item) {
    slider.value = place = item.place;
    slider.style.setProperty("--played", percent(place / (track.length - 1 || 1)));
    const position = `${(place + 1).toLocaleString("en")} / ${track.length.toLocaleString("en")}`;
    slider.setAttribute("aria-valuetext", position);
    fill(readout, item.at !== null && h("strong", clock(item.at, length)), h("span.faint", position));
    aside.textContent = "";
  }

  const keys = {
    " ": toggle,
    ArrowLeft: () => jump(place - 1),
    ArrowRight: () => jump(place + 1),
    Home: () => jump(0),
    End: () => jump(track.length - 1),
    f: () => seek("failed", 1),
    F: () => seek("failed", -1),
    e: () => seek("edit", 1),
    E: () => seek("edit", -1),
    "+": () => faster(1),
    "-": () => faster(-1),
    c: copy,
  };
  const node = h(
    "section.player",
    { "aria-label": "Player" },
    h(
      "div.controls",
      iconButton("back", "Step back", keys.ArrowLeft),
      toggleButton,
      iconButton("on", "Step on", keys.ArrowRight),
    ),
    h("div.scrubber", marks, slider, aside),
    readout,
    h("div.controls", speed, seekers.failed, seekers.edit, iconButton("link", "Copy a link to this moment", copy)),
  );
  return { node, keys, load, mark, pause };
}

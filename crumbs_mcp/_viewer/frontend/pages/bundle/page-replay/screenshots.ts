import type { OpenScreen } from "./screen";

interface Screenshot {
  at_ms: number;
  jpeg: string;
}

export const openScreenshots: OpenScreen = (json, root, onResize) => {
  const shots = (JSON.parse(json) as Screenshot[]).toSorted((a, b) => a.at_ms - b.at_ms);
  const image = root.appendChild(document.createElement("img"));
  image.alt = "A screenshot of the page";
  image.onload = () => onResize({ width: image.naturalWidth, height: image.naturalHeight });
  let shown: Screenshot | undefined;
  return {
    seek(ms) {
      const shot = shots.findLast(({ at_ms }) => at_ms <= ms) ?? shots[0];
      if (shot && shot !== shown) image.src = `data:image/jpeg;base64,${shot.jpeg}`;
      shown = shot;
    },
    clicks: [],
    destroy: () => image.remove(),
  };
};

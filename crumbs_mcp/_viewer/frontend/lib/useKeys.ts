import { useWindowEvent } from "./useWindowEvent";

const SCROLLING_KEYS = ["ArrowUp", "ArrowDown", "PageUp", "PageDown", "Home", "End"];
const PRESSABLE = "button, summary";

let lastClicked: Element | null = null;

addEventListener("pointerdown", ({ target }) => {
  lastClicked = target instanceof Element ? target.closest(PRESSABLE) : null;
});

/** Binds keys, by their `KeyboardEvent.key`, for as long as the component is on the page. */
export function useKeys(actions: Record<string, () => void>): void {
  useWindowEvent("keydown", (event) => {
    const action = actions[event.key];
    if (!action || belongsToBrowser(event)) return;
    event.preventDefault();
    action();
  });
}

function belongsToBrowser({ key, target, ctrlKey, metaKey, altKey }: KeyboardEvent): boolean {
  if (ctrlKey || metaKey || altKey || !(target instanceof Element) || target.closest("dialog")) return true;
  if (target.matches("input:not([type=range]), select")) return key !== "Escape";
  // Space presses a button that the keyboard reached, but not one that has the focus because it was clicked.
  if (key === " ") return target.matches(PRESSABLE) && target !== lastClicked;
  return target.matches("[data-scrolls]") && SCROLLING_KEYS.includes(key);
}

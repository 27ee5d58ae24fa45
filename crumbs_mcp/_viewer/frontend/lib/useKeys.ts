import { useWindowEvent } from "./useWindowEvent";

const SCROLLING_KEYS = ["ArrowUp", "ArrowDown", "PageUp", "PageDown", "Home", "End"];
const MENU_KEYS = [...SCROLLING_KEYS, "ArrowLeft", "ArrowRight", " "];
const PRESSABLE = "button, summary, select";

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
  if (target.matches("input:not([type=range])")) return key !== "Escape";
  // A button or menu that the keyboard reached has its own keys, but not one that has the focus because it was clicked.
  if (target.matches("select")) return MENU_KEYS.includes(key) && target !== lastClicked;
  if (key === " ") return target.matches(PRESSABLE) && target !== lastClicked;
  return target.matches("[data-scrolls]") && SCROLLING_KEYS.includes(key);
}

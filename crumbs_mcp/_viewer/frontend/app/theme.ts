// Light or dark: the system's choice until the reader makes one.

const STORAGE_KEY = "crumbs-theme";
const { style } = document.documentElement;

export function restoreTheme(): void {
  withStorage((storage) => (style.colorScheme = storage.getItem(STORAGE_KEY) ?? ""));
}

export function toggleTheme(): void {
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
  withStorage((storage) => storage.setItem(STORAGE_KEY, style.colorScheme));
}

function withStorage(action: (storage: Storage) => void): void {
  try {
    action(localStorage);
  } catch {
    // A sandboxed page has no storage, so the choice lasts until it is closed.
  }
}

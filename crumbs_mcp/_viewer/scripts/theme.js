// Light or dark: the system's choice until the reader makes one.

const root = document.documentElement;

/** A sandboxed page has no storage, and then the choice lasts until it is closed. */
function stored(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

export function toggleTheme() {
  const dark = root.style.colorScheme
    ? root.style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.style.colorScheme = dark ? "light" : "dark";
  stored((storage) => storage.setItem("crumbs-theme", root.style.colorScheme));
}

root.style.colorScheme = stored((storage) => storage.getItem("crumbs-theme")) ?? "";

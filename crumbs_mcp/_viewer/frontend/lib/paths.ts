/** For each path, its last folder, and as many before it as tell it from the other paths. */
export function shortPaths(paths: Iterable<string>): Map<string, string> {
  const split = [...new Set(paths)].map((path) => ({ path, folders: path.split(/[\\/]/).filter(Boolean).reverse() }));
  return new Map(
    split.map(({ path, folders }) => {
      let alike = split.filter((other) => other.path !== path);
      // A folder in which all the paths that are still alike agree tells nothing, unless it is the last.
      const kept = folders.map((folder, depth) => {
        const before = alike.length;
        alike = alike.filter((other) => other.folders[depth] === folder);
        return depth === 0 || alike.length < before ? folder : "…";
      });
      const short = kept.reverse().filter((folder, index) => folder !== "…" || (index > 0 && kept[index - 1] !== "…"));
      return [path, short.join("/") || path];
    }),
  );
}

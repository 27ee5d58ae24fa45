import { useMemo } from "preact/hooks";

/** The items whose text has every word of the filter, in any case. Without words, it returns `items` itself. */
export function useMatching<T>(items: T[], filter: string, textOf: (item: T) => string): T[] {
  const query = filter.trim().toLowerCase();
  const filtering = query !== "";
  const texts = useMemo(
    () => (filtering ? items.map((item) => textOf(item).toLowerCase()) : null),
    [items, filtering, textOf],
  );
  return useMemo(() => {
    const words = query.split(/\s+/);
    return texts ? items.filter((_, index) => words.every((word) => texts[index]?.includes(word))) : items;
  }, [items, texts, query]);
}

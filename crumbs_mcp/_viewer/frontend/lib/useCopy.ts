import { useState } from "preact/hooks";

/** The status says how the copy went, for as long as the link stays the same. */
export function useCopy(link: string): [status: string | undefined, copy: () => void] {
  const [copied, setCopied] = useState<{ link: string; status: string }>();

  async function copy() {
    try {
      await navigator.clipboard.writeText(new URL(link, location.href).href);
      setCopied({ link, status: "link copied" });
    } catch {
      setCopied({ link, status: "copy the address bar" });
    }
  }

  if (copied && copied.link !== link) setCopied(undefined);
  return [copied?.status, () => void copy()];
}

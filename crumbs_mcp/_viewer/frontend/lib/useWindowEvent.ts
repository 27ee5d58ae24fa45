import { useLayoutEffect, useRef } from "preact/hooks";

/** Listens on the window for as long as the component is on the page. */
export function useWindowEvent<Type extends keyof WindowEventMap>(
  type: Type,
  listener: (event: WindowEventMap[Type]) => void,
): void {
  const latest = useRef(listener);
  latest.current = listener;

  useLayoutEffect(() => {
    const forward = (event: WindowEventMap[Type]) => latest.current(event);
    addEventListener(type, forward);
    return () => removeEventListener(type, forward);
  }, [type]);
}

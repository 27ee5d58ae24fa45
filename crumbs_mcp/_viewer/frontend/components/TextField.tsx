import { useLayoutEffect, useRef } from "preact/hooks";

interface Props {
  label: string;
  placeholder: string;
  value?: string;
  search?: boolean;
  size?: number;
  /** Called on Enter, and when the focus leaves after an edit. */
  onCommit?: (value: string) => void;
}

/** A text box that follows `value` when that changes, and otherwise leaves what is being typed alone. */
export function TextField({ label, value = "", onCommit, search, ...attributes }: Props) {
  const input = useRef<HTMLInputElement>(null);

  useLayoutEffect(() => {
    if (input.current) input.current.value = value;
  }, [value]);

  return (
    <input
      ref={input}
      {...(search ? { type: "search" } : { type: "text" })}
      aria-label={label}
      onChange={(event) => onCommit?.(event.currentTarget.value.trim())}
      {...attributes}
    />
  );
}

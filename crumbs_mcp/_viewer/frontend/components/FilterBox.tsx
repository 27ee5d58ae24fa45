import { count } from "../lib/format";

interface Props {
  label: string;
  value: string;
  onChange: (value: string) => void;
  /** How many rows the words leave. */
  matches: number;
}

/** A box that filters a list as one types. Esc clears it. */
export function FilterBox({ label, value, onChange, matches }: Props) {
  return (
    <div class="finder">
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={value}
        onInput={(event) => onChange(event.currentTarget.value)}
        onKeyDown={(event) => event.key === "Escape" && onChange("")}
      />
      <span class="faint" role="status">
        {value.trim() && count(matches, "match", "matches")}
      </span>
    </div>
  );
}

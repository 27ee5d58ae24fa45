interface Props<Key extends string> {
  label: string;
  titles: Record<Key, string>;
  selected: Key;
  onSelect: (key: Key) => void;
}

export function Tabs<Key extends string>({ label, titles, selected, onSelect }: Props<Key>) {
  const keys = Object.keys(titles) as Key[];
  return (
    <div class="tabs" role="tablist" aria-label={label}>
      {keys.map((key) => (
        <button type="button" role="tab" data-key={key} aria-selected={key === selected} onClick={() => onSelect(key)}>
          {titles[key]}
        </button>
      ))}
    </div>
  );
}

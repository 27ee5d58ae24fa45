const ICONS = {
  play: "M5 3l8 5-8 5z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  back: "M10 3.5L5.5 8l4.5 4.5",
  forward: "M6 3.5L10.5 8 6 12.5",
  enlarge: "M5 6l3-3 3 3M5 10l3 3 3-3",
  link: "M7 9l2-2M7.5 4.5l1-1a2.8 2.8 0 014 4l-1 1M8.5 11.5l-1 1a2.8 2.8 0 01-4-4l1-1",
  theme: "M8 2.5a5.5 5.5 0 100 11 5.5 5.5 0 000-11v11M8 5.5h4.8M8 8h5.5M8 10.5h4.8",
  keys: "M1.5 4h13v8h-13zM5 9.5h6M4.5 6.5h.1M8 6.5h.1M11.5 6.5h.1",
};

interface Props {
  icon: keyof typeof ICONS;
  label: string;
  onClick: () => void;
  primary?: boolean;
  pressed?: boolean;
}

export function IconButton({ icon, label, onClick, primary, pressed }: Props) {
  return (
    <button
      type="button"
      class={primary ? "square primary" : "square"}
      title={label}
      aria-label={label}
      aria-pressed={pressed}
      onClick={onClick}
    >
      <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
        <path d={ICONS[icon]} />
      </svg>
    </button>
  );
}

import type { RefObject } from "preact";

const KEYS: [keys: string[], action: string][] = [
  [["j", "k"], "Next and previous row"],
  [["Space"], "Play or pause"],
  [["←", "→"], "Step back and on, or close and open a call"],
  [["Home", "End"], "The start and the end"],
  [["f", "F"], "Next and previous failure"],
  [["e", "E"], "Next and previous edit"],
  [["+", "-"], "Faster and slower, or zoom the map"],
  [["0"], "Fit the map"],
  [["n"], "Only the neighbours of the selected node"],
  [["1", "2", "3", "4", "5", "6"], "Waterfall, steps, changes, summary, compare, calls"],
  [["i", "l", "s"], "The event, its lineage, the state"],
  [["p"], "Play or pause the recorded page"],
  [["x"], "Hide or show the findings"],
  [["c"], "Copy a link to this moment"],
  [["/"], "Search, or filter the events or calls"],
  [["t"], "Light or dark"],
  [["?"], "This list"],
];

export function KeysDialog({ dialog }: { dialog: RefObject<HTMLDialogElement | null> }) {
  return (
    <dialog ref={dialog} aria-label="Keys">
      <h2>Keys</h2>
      <dl>
        {KEYS.map(([keys, action]) => (
          <>
            <dt>
              {keys.map((key) => (
                <kbd>{key}</kbd>
              ))}
            </dt>
            <dd>{action}</dd>
          </>
        ))}
      </dl>
      <button type="button" onClick={() => dialog.current?.close()}>
        Close
      </button>
    </dialog>
  );
}

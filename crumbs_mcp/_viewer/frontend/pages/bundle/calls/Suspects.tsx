import { Text } from "../../../components/Text";
import { href } from "../../../lib/route";
import type { Bundle } from "../bundle";

/** The functions that the summary suspects. Each leads to its place in the call tree. */
export function Suspects({ bundle: { id, card, suspects } }: { bundle: Bundle }) {
  if (suspects.length === 0) return null;
  return (
    <section class="finding suspects" aria-label="Suspects">
      <h3>{card.status === "ok" ? "If the result is wrong, look here" : "Suspect functions, the likeliest first"}</h3>
      {suspects.map((suspect, index) => (
        <p>
          <a href={href("bundle", { id, view: "calls", suspect: String(index + 1) })}>
            <bdi>{suspect.function}</bdi>
          </a>{" "}
          <code class="faint">
            <bdi>{`${suspect.file}:${suspect.line}`}</bdi>
          </code>{" "}
          <Text parts={suspect.reason} />
        </p>
      ))}
    </section>
  );
}

import { Text } from "../../../components/Text";
import { count } from "../../../lib/format";
import type { Bundle } from "../bundle";

export function Summary({ bundle }: { bundle: Bundle }) {
  return (
    <div class="scroller">
      <p class="faint">This is what a coding agent gets from get_summary: {count(bundle.summary_tokens, "token")}.</p>
      <div class="summary">
        {bundle.summary.map((line) => (
          <p>
            <Text parts={line} />
          </p>
        ))}
      </div>
    </div>
  );
}

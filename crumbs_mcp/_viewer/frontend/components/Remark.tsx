import { type Part, Text } from "./Text";

interface Props {
  /** `finding`, or the state of a failure's standing. Some have a colour. */
  label: string | undefined;
  parts: Part[];
}

/** A row's second line. The whole row is a link, so this is only text. */
export function Remark({ label, parts }: Props) {
  if (parts.length === 0) return null;
  return (
    <span class="line remark" data-remark={label}>
      {label === "finding" && <span class="kind">finding</span>} <Text parts={parts.filter(isWords)} />
    </span>
  );
}

function isWords(part: Part): boolean {
  return typeof part === "string" || "recorded" in part;
}

import "./diff.css";

import type { EventDetail } from "../../../api/answers";
import { asText, isMapping } from "./json";
import { Value } from "./Value";

/** A row of a table, before and after a write. */
export function RowDiff({ event: { name, data, rolled_back: rolledBack } }: { event: EventDetail }) {
  const before = columnsOf(data.before);
  const after = columnsOf(data.after);
  const columns = [...new Set([...before.keys(), ...after.keys()])];
  const isChanged = (column: string) => JSON.stringify(before.get(column)) !== JSON.stringify(after.get(column));
  const sides = [
    { title: "Before", row: before, changedClass: "removed" },
    { title: "After", row: after, changedClass: "added" },
  ].filter(({ row }) => row.size > 0);
  const key = [...columnsOf(data.key)].map(([column, value]) => `${column}=${asText(value ?? "null")}`);
  const operation = asText(data.operation);

  return (
    <figure class="diff">
      <figcaption>
        <bdi>
          {asText(data.table ?? name)} {key.join(", ")}
        </bdi>
        {operation && <span class="chip">{operation}</span>}
        {rolledBack && <span class="chip">rolled back</span>}
      </figcaption>
      <table class="row-diff">
        <tr>
          <td />
          {sides.map(({ title }) => (
            <th scope="col">{title}</th>
          ))}
        </tr>
        {columns.map((column) => (
          <tr>
            <th scope="row">{column}</th>
            {sides.map(({ row, changedClass }) => (
              <td class={isChanged(column) ? changedClass : undefined}>
                {row.has(column) && <Value value={row.get(column)} openLevels={0} />}
              </td>
            ))}
          </tr>
        ))}
      </table>
    </figure>
  );
}

function columnsOf(row: unknown): Map<string, unknown> {
  return new Map(isMapping(row) ? Object.entries(row) : []);
}

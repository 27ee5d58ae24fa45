import type { Facets } from "../../api/answers";
import { Empty } from "../../components/Empty";

export function NothingRecorded({ facets: { dir_option: dir } }: { facets: Facets }) {
  return (
    <Empty title="Nothing is recorded yet">
      {dir ? (
        <>
          Start a program with <code>crumbs run {dir} -- COMMAND</code>, or try <code>crumbs demo {dir}</code>.
        </>
      ) : (
        <>
          Set <code>CRUMBS_URL</code> to this server and <code>CRUMBS_WRITE_TOKEN</code> to a write token, and start a
          program with <code>crumbs run -- COMMAND</code>.
        </>
      )}{" "}
      Its runs will appear here.
    </Empty>
  );
}

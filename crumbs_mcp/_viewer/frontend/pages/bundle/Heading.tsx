import { evidence } from "../../api/evidence";
import { LibraryLink, StatusBadge, Tag } from "../../components/Badges";
import { Text } from "../../components/Text";
import { count, duration, folderName, shortId, timestamp, withArrows } from "../../lib/format";
import type { Bundle } from "./bundle";

export function Heading({ bundle }: { bundle: Bundle }) {
  const { id, name, status, agent, service, project, session, tags, started, events } = bundle.card;
  const { environment, host, container, release } = bundle.card;
  const timed = bundle.events.some((event) => event.at !== null);
  return (
    <header class="title">
      <h1>
        <StatusBadge status={status} />
        <bdi title={name}>{withArrows(name) || "No name"}</bdi>
      </h1>
      <div class="meta">
        {agent && <LibraryLink filters={{ agent }}>{agent}</LibraryLink>}
        {service && !agent && <LibraryLink filters={{ service }}>{service}</LibraryLink>}
        {environment && <LibraryLink filters={{ environment }}>{environment}</LibraryLink>}
        {environment && host && <bdi title="Host">{host}</bdi>}
        {container && <bdi title="Container">{container}</bdi>}
        {release && <bdi title="Release">{release}</bdi>}
        {project && <span title={project}>{folderName(project)}</span>}
        {timed && <span>{timestamp(started)}</span>}
        {timed && <span>{duration(bundle.duration)}</span>}
        <span>{count(events, "event")}</span>
        <code title={id}>{shortId(id)}</code>
        {session && !evidence && <LibraryLink filters={{ session }}>its session</LibraryLink>}
        {tags.map((tag) => (
          <Tag tag={tag} />
        ))}
      </div>
      {bundle.standing.length > 0 && (
        <p class="remark standing" data-remark={bundle.state}>
          <Text parts={bundle.standing} />
        </p>
      )}
    </header>
  );
}

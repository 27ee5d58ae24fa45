import type { CodeLocation, WordedFinding } from "../../api/answers";
import { ShowMore } from "../../components/ShowMore";
import { Citation, EventLink, Notices, Text } from "../../components/Text";
import type { Bundle } from "./bundle";
import { Suspects } from "./calls/Suspects";

const OPEN_FINDINGS = 3;
const EVENTS_CITED = 5;
const LONGEST_NOTE = 600;

export function hasFindings({ notices, notes, findings, suspects }: Bundle): boolean {
  return notices.length + notes.length + findings.length + suspects.length > 0;
}

/** What the summary found, below the notices about the bundle and the notes that people added to it. */
export function Findings({ bundle, hidden }: { bundle: Bundle; hidden: boolean }) {
  const { notices, notes, findings } = bundle;
  return (
    <section class="findings" aria-label="Findings" hidden={hidden}>
      <Notices notices={notices} />
      <ShowMore items={notes} batch={3}>
        {([seq, text]) => (
          <p class="note">
            <strong>Note</strong> <bdi>{text.slice(0, LONGEST_NOTE)}</bdi> <EventLink seq={seq} />
          </p>
        )}
      </ShowMore>
      <ShowMore items={findings} batch={6}>
        {(finding, index) => <Finding finding={finding} rank={index + 1} />}
      </ShowMore>
      <Suspects bundle={bundle} />
    </section>
  );
}

function Finding({ finding, rank }: { finding: WordedFinding; rank: number }) {
  const { title, details, events, role, confidence, location } = finding;
  const cite = events.slice(0, EVENTS_CITED);
  const claim = (
    <>
      <span class="rank">{rank}</span>
      <span class="statement">
        <Text parts={title} />{" "}
        <Citation cited={{ cite, bundle: null, more: events.length - cite.length, range: false }} />
      </span>
      <span class="labels">
        {location && <Location location={location} />}
        <span class="kind" data-role={role}>
          {confidence === "certain" ? role : `${confidence} ${role}`}
        </span>
      </span>
    </>
  );

  if (details.length === 0) {
    return (
      <div class="finding">
        <div class="claim">{claim}</div>
      </div>
    );
  }
  return (
    <details class="finding" open={rank <= OPEN_FINDINGS}>
      <summary class="claim">{claim}</summary>
      <div class="details">
        {details.map((line) => (
          <p>
            <Text parts={line} />
          </p>
        ))}
      </div>
    </details>
  );
}

function Location({ location: { file, line, function: name } }: { location: CodeLocation }) {
  const place = line === null ? file : `${file}:${line}`;
  return (
    <code class="location line" title={name ? `${place} in ${name}` : place}>
      <bdi>{place}</bdi>
    </code>
  );
}

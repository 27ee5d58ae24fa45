import type { Branch, CallDetail, CallException } from "../../../api/answers";
import { Reveal, ShowMore } from "../../../components/ShowMore";
import { EventLink } from "../../../components/Text";
import { count } from "../../../lib/format";
import { asText } from "../values/json";
import { Fields, Masked } from "../values/Value";

const OPEN_BRANCHES = 4;
const BRANCH_WORDS = new Map([
  ["then", "true"],
  ["else", "false"],
  ["loop", "looped"],
  ["case", "matched"],
  ["except", "caught"],
]);

interface Props {
  call: CallDetail;
  number: number;
  chosen: boolean;
  /** Whether a suspect's reason is about this call. */
  isSuspect: boolean;
  onChoose: () => void;
}

/** One call, or several identical ones. Choosing it marks its lines in the source. */
export function CallEntry({ call, number, chosen, isSuspect, onChoose }: Props) {
  const { caller } = call;
  const outcome = {
    ...(call.yields.length > 0 && { yielded: call.yields }),
    ...(call.outcome === "returned" && { returned: call.result }),
  };
  return (
    <section class="call" aria-label={`Call ${number}`}>
      <header>
        <button
          type="button"
          aria-pressed={chosen}
          disabled={call.partial}
          title="Mark the lines that this call ran"
          onClick={onChoose}
        >
          Call {number}
        </button>
        {isSuspect && <span class="chip">the suspect call</span>}
        <span class="faint">
          {call.count > 1 && `${count(call.count, "time")} `}
          {caller && ["from ", <bdi>{caller.function}</bdi>, caller.line && `, line ${caller.line}`]}{" "}
          <EventLink seq={call.event} />
        </span>
      </header>
      {Object.keys(call.arguments).length > 0 && <Fields of={call.arguments} openLevels={number === 1 ? 1 : 0} />}
      {call.caught.map((exception) => (
        <Thrown verb="Caught" exception={exception} />
      ))}
      {Object.keys(outcome).length > 0 && (
        <div class="result">
          <Fields of={outcome} openLevels={1} />
        </div>
      )}
      {call.raised && <Thrown verb="Raised" exception={call.raised} />}
      {call.partial && <p class="faint">A limit let only part of this call be recorded.</p>}
      {call.outcome === "unfinished" && !call.partial && <p class="faint">It did not finish.</p>}
      {call.branches.length > OPEN_BRANCHES ? (
        <Reveal label={count(call.branches.length, "branch", "branches")}>
          <Branches branches={call.branches} />
        </Reveal>
      ) : (
        <Branches branches={call.branches} />
      )}
    </section>
  );
}

function Thrown({ verb, exception: { type, args, line } }: { verb: string; exception: CallException }) {
  const message = Array.isArray(args) ? args.map(asText).join(", ") : asText(args);
  return (
    <p class="thrown">
      {verb}
      {line !== null && ` at line ${line}`}: <strong>{type}</strong> <Masked text={message} />
    </p>
  );
}

export function Branches({ title, branches }: { title?: string; branches: Branch[] }) {
  if (branches.length === 0) return null;
  return (
    <>
      {title && <h3>{title}</h3>}
      <ShowMore items={branches} batch={50}>
        {({ line, kind, condition, values }) => (
          <div class="branch">
            <p>
              <span class="faint">Line {line}</span>{" "}
              <bdi class="recorded">
                <Masked text={condition} />
              </bdi>{" "}
              {BRANCH_WORDS.get(kind)}
            </p>
            {Object.keys(values).length > 0 && <Fields of={values} openLevels={0} />}
          </div>
        )}
      </ShowMore>
    </>
  );
}

// Crumbs' own lines arrive in parts: plain words, recorded values and citations. Only a citation becomes a link.

import { createContext } from "preact";
import { useContext } from "preact/hooks";

import type { Cited, Recorded } from "../api/answers";
import { withArrows } from "../lib/format";
import { href, type Params } from "../lib/route";

export type Part = string | Recorded | Cited;

/** On a bundle's page, its id and the tabs that are open. A link within that bundle keeps those tabs. */
export const OpenBundle = createContext<Params>({});

/** `bundle` is the one that the line is about, if that is not the open one. */
export function Text({ parts, bundle }: { parts: Part[]; bundle?: string }) {
  return (
    <>
      {parts.map((part) => {
        if (typeof part === "string") return withArrows(part);
        if ("recorded" in part) return <bdi class="recorded">{part.recorded}</bdi>;
        return <Citation cited={part} about={bundle} />;
      })}
    </>
  );
}

export function Notices({ notices }: { notices: Part[][] }) {
  return (
    <>
      {notices.map((parts) => (
        <p class="notice">
          <Text parts={parts} />
        </p>
      ))}
    </>
  );
}

export function plainText(parts: Part[]): string {
  let text = "";
  for (const part of parts) {
    if (typeof part === "string") text += part;
    else if ("recorded" in part) text += part.recorded;
  }
  return text;
}

/** A link to an event of the open bundle, or of `bundle`. Without a `seq` it leads to the bundle as a whole. */
export function EventLink({ bundle, seq, label }: { bundle?: string; seq?: number | null; label?: string }) {
  const open = useContext(OpenBundle);
  const target = bundle === undefined || bundle === open.id ? open : { id: bundle };
  return (
    <a class="cite" href={href("bundle", { id: target.id, e: seq?.toString(), ...target })}>
      {label ?? `e${seq}`}
    </a>
  );
}

export function Citation({ cited: { cite, bundle, more, range }, about }: { cited: Cited; about?: string }) {
  if (bundle && cite.length === 0) return <EventLink bundle={bundle} label={bundle} />;
  return (
    <>
      {cite.map((seq, index) => (
        <>
          {index > 0 && <span class="faint">{range ? " to " : " "}</span>}
          <EventLink
            bundle={bundle ?? about}
            seq={seq}
            label={bundle && index === 0 ? `${bundle}:e${seq}` : undefined}
          />
        </>
      ))}
      {more > 0 && <span class="faint"> +{more}</span>}
    </>
  );
}

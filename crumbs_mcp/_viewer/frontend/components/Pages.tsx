import type { ComponentChildren } from "preact";

import type { Answers } from "../api/answers";
import { useKeptAnswer } from "../api/useKeptAnswer";
import { type Params, toQuery } from "../lib/route";
import { useKept } from "../lib/visit";
import { Await } from "./Await";
import { MoreButton } from "./ShowMore";

type Paged = "list" | "repeats" | "search" | "map_bundles";

interface Props<Q extends Paged> {
  question: Q;
  params: Params;
  /** The label of the button that loads the next page. */
  more: string;
  children: (page: Answers[Q]) => ComponentChildren;
}

/** A page of rows, and those after it that the reader has asked for. They are still there after Back. */
export function Pages<Q extends Paged>({ first, ...props }: Props<Q> & { first: Answers[Q] }) {
  const params = { ...props.params, cursor: first.cursor ?? undefined };
  const [opened, setOpened] = useKept<boolean>(`opened ${props.question}?${toQuery(params)}`);
  const next = opened ? (
    <LoadedPages key={first.cursor} {...props} params={params} />
  ) : (
    <MoreButton label={props.more} onClick={() => setOpened(true)} />
  );
  return (
    <>
      {props.children(first)}
      {first.cursor && next}
    </>
  );
}

/** As `Pages`, and it loads the first page too. */
export function LoadedPages<Q extends Paged>(props: Props<Q>) {
  const answer = useKeptAnswer(props.question, props.params);
  return <Await answer={answer}>{(page) => <Pages {...props} first={page} />}</Await>;
}

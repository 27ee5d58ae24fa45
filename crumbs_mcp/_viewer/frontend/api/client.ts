// Answers come from the server, or from the evidence in an exported file.

import { type Params, toQuery } from "../lib/route";
import type { Answers, ErrorReply } from "./answers";
import { RefusedError, ServerError, TokenError } from "./errors";
import { evidence, lookUp } from "./evidence";

export type Question = keyof Answers;

const TOKEN_KEY = "token";
const VALID_IN_A_HEADER = /^[!-~]+$/;

export function saveToken(token: string): void {
  sessionStorage.setItem(TOKEN_KEY, VALID_IN_A_HEADER.test(token) ? token : "");
}

export async function ask<Q extends Question>(question: Q, params: Params): Promise<Answers[Q]> {
  const answer = evidence ? lookUp(evidence, question, params) : await fetchAnswer(question, params);
  return answer as Answers[Q];
}

async function fetchAnswer(question: Question, params: Params): Promise<unknown> {
  const token = sessionStorage.getItem(TOKEN_KEY);
  const headers = token ? { authorization: `Bearer ${token}` } : undefined;
  const response = await fetch(`viewer/${question}?${toQuery(params)}`, { headers }).catch(() => {
    throw new ServerError("The server does not answer. Start it again with “crumbs open” or “crumbs serve”.");
  });
  if (response.ok) return response.json();
  if (response.status === 400) throw new RefusedError((await response.json()) as ErrorReply);
  if (response.status === 401 || response.status === 403) throw new TokenError("This server needs its read token.");
  throw new ServerError(`The server failed with status ${response.status}. Its terminal says why.`);
}

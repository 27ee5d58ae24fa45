import type { ErrorReply } from "./answers";

/** The server is down or has failed, so asking again may help. */
export class ServerError extends Error {}

/** The server wants a read token, and got none or a wrong one. */
export class TokenError extends ServerError {}

/** The server understood the question, and says why it has no answer. */
export class RefusedError extends Error {
  constructor(readonly reply: ErrorReply) {
    super();
  }
}

export function isOutage(error: unknown): boolean {
  return error instanceof ServerError && !(error instanceof TokenError);
}

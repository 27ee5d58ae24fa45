// Calls to models.

import { fallbacks } from "../core/spans";
import { atExit } from "../transport/exit";
import { endAll } from "./calls";
import { install as fetch } from "./fetch";
import { waitingTurn } from "./turns";
import { install as vercel } from "./vercel";

function turns(): void {
  fallbacks.push(waitingTurn);
  atExit.push(endAll);
}

export const integrations: (() => void)[] = [turns, fetch, vercel];

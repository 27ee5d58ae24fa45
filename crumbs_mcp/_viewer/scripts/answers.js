// Where answers come from: the server, or the evidence within an exported file.

import { query } from "./route.js";

const held = document.getElementById("evidence");
export const evidence = held && JSON.parse(held.textContent);

export class NeedsToken extends Error {}

export function keepToken(token) {
  sessionStorage.setItem("token", /^[!-~]+$/.test(token) ? token : "");
}

export async function ask(name, params = {}) {
  return evidence ? lookUp(name, params) : fetchAnswer(name, params);
}

async function fetchAnswer(name, params) {
  const token = sessionStorage.getItem("token");
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  const response = await fetch(`viewer/${name}?${query(params)}`, { headers }).catch(() => {
    throw new Error("The server does not answer. Start it again with `crumbs open` or `crumbs serve`.");
  });
  if (response.ok) return response.json();
  if (response.status === 401 || response.status === 403) throw new NeedsToken();
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.message ?? `The server failed with status ${response.status}. Its terminal says why.`);
}

/** The whole id of a bundle in the file. */
function heldId(prefix) {
  const ids = Object.keys(evidence.answers);
  return ids.find((id) => id === prefix) ?? ids.find((id) => id.startsWith(prefix));
}

function lookUp(name, { id, e, other }) {
  const answers = evidence.answers[heldId(id)];
  if (!answers) throw new Error(`Bundle ${id} is not in this file.`);
  const answer = answers[[name, e ?? other].join(" ").trim()];
  if (!answer) {
    throw new Error("This file was made without that answer. A .zip export, opened with `crumbs open`, has them all.");
  }
  return answer;
}

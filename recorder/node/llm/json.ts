// Reads the JSON of requests to a model and of their replies.

import { parseJson } from "../core/real";
import { isObject, LOGGED, snapshot } from "../core/snapshot";

export type Json = Record<string, unknown>;

const URL_KEYS = ["url", "image_url", "file_data"];

/** A request's body without its images, audio and files, which would fill the queue and are never stored. */
export function copyRequest(text: string): Json {
  const request = jsonObject(text, dropMedia);
  return text.length > LOGGED.total ? mapping(snapshot(request, LOGGED)) : request;
}

function dropMedia(this: Json, key: string, value: unknown): unknown {
  if (typeof value !== "string") return value;
  if (key === "data" && (this.type === "base64" || this.format === "wav" || this.format === "mp3")) return "";
  return URL_KEYS.includes(key) ? (/^data:[^,]*;base64,/.exec(value)?.[0] ?? value) : value;
}

export function jsonObject(text: string, revive?: typeof dropMedia): Json {
  try {
    return mapping(parseJson(text, revive));
  } catch {
    return {};
  }
}

export function mapping(value: unknown): Json {
  return isObject(value) ? value : {};
}

export function textOf(value: unknown): string {
  return typeof value === "string" ? value : "";
}

// Numbers, times and names as the page writes them. Times are in UTC, as in the tools' replies.

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** Epoch milliseconds, or RFC 3339. */
export type Time = number | string;

export function duration(ms: number): string {
  if (ms < 10 && !Number.isInteger(ms)) return `${ms.toFixed(1)} ms`;
  if (Math.round(ms) < SECOND) return `${ms.toFixed(0)} ms`;
  if (ms < 2 * MINUTE) return `${(ms / SECOND).toFixed(1)} s`;
  if (ms < 2 * HOUR) return `${Math.round(ms / MINUTE)} min`;
  if (ms < 2 * DAY) return `${(ms / HOUR).toFixed(1)} h`;
  return `${Math.round(ms / DAY)} days`;
}

export function grouped(number: number): string {
  return number.toLocaleString("en");
}

export function count(number: number, noun: string, plural = `${noun}s`): string {
  return `${grouped(number)} ${number === 1 ? noun : plural}`;
}

/** Such as `2026-03-02` and `10:15:04.250`. */
export function dateAndTime(time: Time): [string, string] {
  const [date = "", rest = ""] = new Date(time).toISOString().split(/[TZ]/);
  return [date, rest];
}

/** Such as `2026-03-02 10:15:04Z`. */
export function timestamp(time: Time): string {
  const [date, timeOfDay] = dateAndTime(time);
  return `${date} ${timeOfDay.slice(0, 8)}Z`;
}

export function ago(time: Time): string {
  const ms = Date.now() - new Date(time).getTime();
  if (ms < 0 || ms > 14 * DAY) return dateAndTime(time)[0];
  if (ms < 2 * MINUTE) return "just now";
  return `${duration(ms).replace(/\.\d/, "")} ago`;
}

/** A time within a run: `0:07.250`, or `12:05` if the run is too long for milliseconds to matter. */
export function clock(offset: number, runLength: number): string {
  const pad = (number: number, digits = 2) => String(Math.floor(number)).padStart(digits, "0");
  const ms = Math.max(0, Math.round(offset));
  const minutes = Math.floor(ms / MINUTE);
  const start = ms < HOUR ? minutes : `${Math.floor(ms / HOUR)}:${pad(minutes % 60)}`;
  const fraction = runLength < MINUTE ? `.${pad(ms % SECOND, 3)}` : "";
  return `${start}:${pad((ms % MINUTE) / SECOND)}${fraction}`;
}

export function cssPercent(share: number): string {
  return `${(share * 100).toFixed(3)}%`;
}

export function shortId(id: string): string {
  return id.slice(0, /^[0-9a-f]{8}/.test(id) ? 8 : 24);
}

export function folderName(path: string): string {
  return path.split(/[\\/]/).findLast(Boolean) ?? path;
}

export function withArrows(text: string): string {
  return text.replaceAll(" -> ", " → ");
}

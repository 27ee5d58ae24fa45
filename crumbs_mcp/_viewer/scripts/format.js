// Numbers and times in words. Times are in UTC, as in the tools' replies.

export function duration(ms) {
  const seconds = ms / 1000;
  if (seconds < 0.9995) return `${ms.toFixed(ms < 10 && ms % 1 ? 1 : 0)} ms`;
  if (seconds < 120) return `${seconds.toFixed(1)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${(seconds / 3600).toFixed(1)} h` : `${Math.round(seconds / 86400)} days`;
}

export function count(number, noun, plural = `${noun}s`) {
  return `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;
}

/** `2026-03-02 10:15:04Z`, from epoch milliseconds or RFC 3339. */
export function moment(time) {
  return new Date(time).toISOString().replace("T", " ").replace(/\.\d+/, "");
}

export function ago(time) {
  const ms = Date.now() - new Date(time);
  if (ms < 0 || ms > 14 * 86400e3) return moment(time).slice(0, 10);
  return ms < 120e3 ? "just now" : `${duration(ms).replace(/\.\d/, "")} ago`;
}

/** `0:07.250`, or `12:05` in a run that is too long for milliseconds to matter. */
export function clock(ms, length) {
  const two = (number) => String(Math.floor(number)).padStart(2, "0");
  const whole = Math.max(0, Math.round(ms));
  const minutes = Math.floor(whole / 60e3);
  const larger = minutes >= 60 ? `${Math.floor(minutes / 60)}:${two(minutes % 60)}` : minutes;
  return `${larger}:${two((whole / 1000) % 60)}` + (length < 60e3 ? `.${String(whole % 1000).padStart(3, "0")}` : "");
}

export function percent(share) {
  return `${(share * 100).toFixed(3)}%`;
}

export function shortId(id) {
  return /^[0-9a-f]{8}/.test(id) ? id.slice(0, 8) : id.slice(0, 24);
}

export function folderName(path) {
  return path.split(/[\\/]/).filter(Boolean).pop() ?? path;
}

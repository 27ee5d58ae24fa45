// A bundle's events as the page holds them.

const CONTAINERS = new Set(["http.server", "http.client", "span", "process", "test", "ui.action"]);
const EDITS = new Set(["file.edit", "db.row"]);

export function modelOf(bundle) {
  const events = bundle.rows.map(([seq, parent, at, took, kind, status, service, text], place) => {
    return {
      seq,
      parent,
      at,
      took,
      kind,
      status,
      service,
      text,
      place,
      failed: status === "error",
      edit: EDITS.has(kind),
    };
  });
  const bySeq = new Map(events.map((event) => [event.seq, event]));
  for (const [start, end] of bundle.finished_as) bySeq.set(start, bySeq.get(end));
  const length = bundle.ended - bundle.started;
  return { ...bundle, rows: null, stored: bundle.events, events, bySeq, length, tree: nested(events, bySeq) };
}

/** Each event below the work that encloses it. A chain of causes, as in a conversation, does not indent. */
function nested(events, bySeq) {
  const inside = new Map();
  const within = new Map();
  for (const event of events) {
    const parent = bySeq.get(event.parent);
    const encloses = parent && (CONTAINERS.has(parent.kind) || (event.edit && parent.kind === "db.query"));
    const outer = (encloses ? parent : within.get(parent)) ?? null;
    within.set(event, outer);
    if (!inside.has(outer)) inside.set(outer, []);
    inside.get(outer).push(event);
  }
  const placed = new Set();
  // Events whose parents form a cycle are reached from no root, and come last.
  const pending = [...(inside.get(null) ?? []), ...events].reverse().map((event) => [event, 0]);
  while (pending.length) {
    const [event, depth] = pending.pop();
    if (placed.has(event)) continue;
    placed.add(Object.assign(event, { depth, encloses: inside.has(event) }));
    for (const child of (inside.get(event) ?? []).toReversed()) pending.push([child, depth + 1]);
  }
  return [...placed];
}

// The address names what is shown, as in #bundle?id=4bf92f35&e=12, so that a link to it works in a file too.

export function query(params) {
  return new URLSearchParams(Object.entries(params).filter(([, value]) => value || value === 0)).toString();
}

export function href(page, params = {}) {
  return `#${page}?${query(params)}`.replace(/\?$/, "");
}

export function eventHref(id, e) {
  return href("bundle", { id, e });
}

export function current() {
  const [page, ...rest] = location.hash.slice(1).split("?");
  return { page, params: Object.fromEntries(new URLSearchParams(rest.join("?"))) };
}

export function go(page, params) {
  location.hash = href(page, params);
}

let pending = null;
let last = -Infinity;

/** Changes the address without a new entry in the history. Browsers refuse more than ten of these a second. */
export function note(page, params) {
  clearTimeout(pending);
  const from = location.hash;
  const write = () => {
    last = performance.now();
    if (location.hash === from) history.replaceState(null, "", href(page, params));
  };
  const wait = last + 110 - performance.now();
  if (wait > 0) pending = setTimeout(write, wait);
  else write();
}

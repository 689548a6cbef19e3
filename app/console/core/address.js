// Addresses are #/c/COLLECTION/VIEW?PARAMETERS, and #/collections.

export function query(params = {}) {
  const pairs = Object.entries(params)
    .flatMap(([name, value]) => [value].flat().map((one) => [name, one]))
    .filter(([, value]) => value !== null && value !== undefined && value !== "");
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

export const href = (name, view, params) => `#/${name ? `c/${name}/` : ""}${view}${query(params)}`;

export function currentAddress() {
  const [, path, search] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/);
  const [first, name, view] = path.split("/");
  const params = Object.fromEntries(new URLSearchParams(search));
  if (first === "c") return { name, view: view || "browse", params };
  return { name: null, view: first, params };
}

export function go(address, { replace = false } = {}) {
  if (address === location.hash) refresh();
  else if (replace) location.replace(address);
  else location.assign(address);
}

/** Keeps the address in step with a view that has changed by itself. */
export const note = (address) => history.replaceState(history.state, "", address);

export const refresh = () => dispatchEvent(new Event("refresh"));

/** `show` is given the scroll position to return to, which Back and Forward remember. */
export function onNavigation(show) {
  const positions = new Map();
  const entry = () => {
    if (!history.state) history.replaceState(Math.random(), "");
    return history.state;
  };
  let current = entry();
  history.scrollRestoration = "manual";
  addEventListener("refresh", () => show(scrollY));
  addEventListener("hashchange", () => {
    positions.set(current, scrollY);
    current = entry();
    show(positions.get(current) ?? 0);
  });
}

// A file cannot be part of an address. The last few are kept under a token, so that Back works.
const KEPT_FILES = 10;
const files = new Map();

export function keepFile(file) {
  const token = Math.random().toString(36).slice(2, 10);
  files.set(token, file);
  if (files.size > KEPT_FILES) files.delete(files.keys().next().value);
  return token;
}

export const keptFile = (token) => files.get(token);

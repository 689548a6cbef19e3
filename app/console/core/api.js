// The HTTP API. Paths are relative, so the console also works under a proxy's prefix.

import { query } from "./address.js";

const IDS_A_REQUEST = 100;

class Problem extends Error {
  constructor(status, text = "") {
    let detail;
    try {
      detail = JSON.parse(text).detail;
    } catch {
      // A proxy's error page, or no answer at all.
    }
    const vague = status
      ? `The server answered with status ${status}.`
      : "Pagehound does not answer. Check that it is running, and try again.";
    super(detail ?? vague);
    this.status = status;
  }
}

export const storedKey = () => sessionStorage.getItem("key") ?? localStorage.getItem("key");

export function storeKey(key, remember = false) {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem("key");
  if (key) (remember ? localStorage : sessionStorage).setItem("key", key);
}

function authorisation() {
  if (!storedKey()) return {};
  // A header holds bytes, and the server compares them as UTF-8.
  const bytes = String.fromCharCode(...new TextEncoder().encode(storedKey()));
  return { authorization: `Bearer ${bytes}` };
}

export function formOf(file, fields = {}) {
  const form = new FormData();
  if (file) form.append("file", file);
  for (const [name, value] of Object.entries(fields)) if (value) form.append(name, value);
  return form;
}

/** With `etag` a write needs that version to be current, and with `isNew` that there is none. */
async function send(method, path, { params, json, form, signal, etag, isNew } = {}) {
  const headers = {
    ...authorisation(),
    ...(json && { "content-type": "application/json" }),
    ...(etag && { "if-match": etag }),
    ...(isNew && { "if-none-match": "*" }),
  };
  const body = json ? JSON.stringify(json) : form;
  const response = await fetch(`v1/${path}${query(params)}`, {
    method,
    headers,
    body,
    signal,
  }).catch((error) => Promise.reject(signal?.aborted ? error : new Problem(0)));
  if (!response.ok) throw new Problem(response.status, await response.text());
  return response;
}

export async function call(...request) {
  const response = await send(...request);
  const text = await response.text();
  return text ? JSON.parse(text) : null;
}

export async function listCollections(signal) {
  const found = [];
  let cursor = null;
  do {
    const answer = await call("GET", "collections", { params: { limit: 1000, cursor }, signal });
    found.push(...answer.collections);
    cursor = answer.next_cursor;
  } while (cursor);
  return found;
}

/** For `catch`: null instead of a 404. */
export const unlessGone = (error) => (error.status === 404 ? null : Promise.reject(error));

export const documentPath = (id) => `/documents/${encodeURIComponent(id)}`;

/** Questions end with `signal`. Changes do not: leaving a view must not take one back. */
export function collectionApi(name, signal) {
  const base = `collections/${encodeURIComponent(name)}`;
  const change = (method) => (path, json, condition) =>
    call(method, base + path, { json, ...condition });
  const get = (path, params) => call("GET", base + path, { params, signal });
  return {
    get,
    ask: (path, form, params) => call("POST", base + path, { form, params, signal }),
    download: (path, params, form) =>
      send(form ? "POST" : "GET", base + path, { params, form, signal }),
    put: change("PUT"),
    post: change("POST"),
    patch: change("PATCH"),
    delete: change("DELETE"),
    upload: (form, onProgress) => postWithProgress(`v1/${base}/documents`, form, onProgress),

    /** A map from id to document. Those that are gone are left out. */
    async documents(ids) {
      const [wanted, found] = [[...new Set(ids)], []];
      while (wanted.length) {
        const id = wanted.splice(0, IDS_A_REQUEST);
        found.push(...(await get("/documents", { id, limit: id.length })).documents);
      }
      return new Map(found.map((doc) => [doc.id, doc]));
    },
    labels: async () => (await get("/labels")).labels.map((entry) => entry.label),
  };
}

/** fetch() cannot tell how much of a body has been sent. */
function postWithProgress(url, form, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", url);
    for (const header of Object.entries(authorisation())) request.setRequestHeader(...header);
    request.upload.onprogress = ({ loaded, total }) => onProgress(total ? loaded / total : 0);
    request.onloadend = () => {
      if (request.status === 202) resolve(JSON.parse(request.responseText));
      else reject(new Problem(request.status, request.responseText));
    };
    request.send(form);
  });
}

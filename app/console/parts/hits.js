// Finding words, for the list of hits and for a document that is opened from it.

import { keptFile } from "../core/address.js";
import { formOf } from "../core/api.js";
import { h } from "../core/dom.js";

/** Answers the search that an address holds: typed words, or a word image. */
export function findWords(api, { q, image, loose }, options) {
  const params = { min_score: loose ? 0.05 : null, ...options };
  if (q) return api.get("/search", { q, ...params });
  return api.ask("/search", formOf(keptFile(image)), params);
}

export function markedLine({ line, text }) {
  const at = line.indexOf(text);
  if (at < 0) return h("bdi", h("mark", text));
  return h("bdi", line.slice(0, at), h("mark", text), line.slice(at + text.length));
}

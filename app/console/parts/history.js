// A document's history, in words.

import { documentPath } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { count, moment, REVIEW_REASONS } from "../core/format.js";
import { later } from "./layout.js";
import { shownValue } from "./verdict.js";

const ACTIONS = {
  created: "Added",
  processed: "Processed",
  failed: "Failed",
  labelled: "Labelled",
  label_removed: "Label removed",
  label_renamed: "Label renamed",
  edited: "Edited",
  dismissed: "Dismissed from review",
  retried: "Tried again",
  cut: "Cut",
  part_deleted: "A part deleted",
  uploaded_again: "Uploaded again",
  deleted: "Deleted",
};

/** For each field, its name and how a value reads. */
const FIELDS = {
  label: ["Label", String],
  predicted_label: ["Predicted", String],
  review: ["Review", (reason) => REVIEW_REASONS[reason][0]],
  error: ["Error", String],
  example: ["Example", (teaches) => (teaches ? "yes" : "no")],
  routed_to: ["Routes", (names) => names.join(", ")],
  parts: ["Parts", (ids) => count(ids.length, "document")],
  copy: ["Sent as", (copy) => copy.filename],
};

function difference(name, before, after, words) {
  const text = (value) => h("bdi", value === null ? "none" : words(value));
  return h("li", h("bdi", name), ": ", before !== null && [text(before), " → "], text(after));
}

function differences({ before, after }) {
  if (!after) return null;
  const keys = Object.keys(after.metadata ?? {});
  return h(
    "ul.differences.quiet",
    Object.entries(FIELDS)
      .filter(([field]) => field in after)
      .map(([field, [name, words]]) => difference(name, before[field], after[field], words)),
    keys.map((key) => difference(key, before.metadata[key], after.metadata[key], shownValue)),
  );
}

export const actorName = ({ actor }) => h("bdi", actor ?? "Pagehound");

export const whatHappened = (entry) => [h("strong", ACTIONS[entry.action]), differences(entry)];

export const readHistory = async (api, id) =>
  (await api.get(`${documentPath(id)}/history`)).history;

export const historyList = (entries) =>
  h(
    "ol.history",
    entries
      .toReversed()
      .map((entry) =>
        h("li", whatHappened(entry), h("small.quiet", `${moment(entry.at)} · `, actorName(entry))),
      ),
  );

/** Fetches the history when it is opened. */
export function historyPanel({ api }, doc) {
  const body = h("div");
  function ontoggle({ target }) {
    if (target.open) fill(body, later("Loading…", readHistory(api, doc.id).then(historyList)));
  }
  return h("details.panel", { ontoggle }, h("summary", "History"), body);
}

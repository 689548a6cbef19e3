// Asking before one person's decision about a document replaces another's.

import { h } from "../core/dom.js";
import { editDocuments, Outdated } from "../core/editing.js";
import { count } from "../core/format.js";
import { confirmed } from "./feedback.js";
import { labelName, sorting } from "./labels.js";
import { callout, facts } from "./layout.js";
import { metadataFacts, shownValue } from "./verdict.js";

function intention({ label, metadata, example }) {
  if (label || metadata) return [label && labelName(label), metadataFacts(metadata ?? {})];
  if (label === null) return "Remove the label";
  if (example === undefined) return "Dismiss it from review";
  return example ? "Use it as an example" : "Do not use it as an example";
}

/** Gives the `doc` as it is afterwards, and whether the `changes` were `saved`. */
export async function editDocument(api, seen, changes) {
  try {
    const [doc] = await editDocuments(api, [seen], changes);
    return { doc, saved: true };
  } catch (error) {
    if (!(error instanceof Outdated)) throw error;
    const doc = error.current.get(seen.id);
    if (!doc) throw new Error("Someone else has deleted this document, so nothing was saved.");
    const values = Object.keys(changes.metadata ?? {}).map((key) => [key, doc.metadata[key]]);
    const overruled = await confirmed(
      "Someone else changed this document",
      [
        h("p", "They did so after you opened it, so your change has not been saved."),
        facts([
          ["Theirs", [h(".caption", sorting(doc)), metadataFacts(Object.fromEntries(values))]],
          ["Yours", intention(changes)],
        ]),
      ],
      { button: "Save mine instead", cancel: "Load their version", danger: true },
    );
    return overruled ? editDocument(api, doc, changes) : { doc, saved: false };
  }
}

/** The values of an upload that were not taken, in a sentence each. */
export const conflictText = (conflicts) =>
  conflicts.map(({ field, stored, sent }) => {
    const has = stored === null ? `no ${field}` : `the ${field} “${shownValue(stored)}”`;
    return `It is stored with ${has}, so “${shownValue(sent)}” was not taken. `;
  });

const isEdited = (doc) => doc.edited || doc.parts.some(isEdited);

/** The form fields with which an upload replaces the values of `docs`; null if declined. */
export async function confirmOverwriting(docs, explanation) {
  const edited = docs.filter(isEdited).length;
  const which = docs.length === 1 ? "it" : `${edited} of them`;
  const agreed = await confirmed(
    `Overwrite ${count(docs.length, "stored document")}?`,
    [
      h("p", explanation),
      edited > 0 &&
        callout("warn", `A person has corrected ${which}. That correction is replaced too.`),
    ],
    { button: "Overwrite", danger: true },
  );
  return agreed ? { overwrite: "true", keep_edits: String(!edited) } : null;
}

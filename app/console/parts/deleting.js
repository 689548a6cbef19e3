// Asking before documents are deleted, and saying what goes with them.

import { documentPath } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, documentCount, documentName, isPending } from "../core/format.js";
import { dialog, notify } from "./feedback.js";
import { deleteUnchanged } from "./versions.js";

export function confirmDeletion(docs, submit) {
  const alone = docs.length === 1;
  const parts = docs.flatMap((doc) => doc.parts).length;
  dialog(
    ["Delete ", alone ? h("bdi", documentName(docs[0])) : documentCount(docs), "?"],
    h(
      "p",
      `${alone ? "Its" : "Their"} pages, words and metadata are erased for good.`,
      parts > 0 && ` That includes ${count(parts, "document")} cut from ${alone ? "it" : "them"}.`,
      docs.some((doc) => doc.parent_id) &&
        " Any other parts stay, but the stack can no longer be downloaded as a whole.",
    ),
    { button: "Delete for good", danger: true, submit },
  );
}

export function deleteDocument(api, doc, done) {
  confirmDeletion([doc], async () => {
    // While it is being processed, its etag changes by itself.
    const etag = !isPending(doc) && doc.etag;
    if (!(await deleteUnchanged(api, documentPath(doc.id), etag, "The document"))) return;
    notify("good", doc.parts.length ? "Deleted the stack." : "Deleted the document.");
    await done();
  });
}

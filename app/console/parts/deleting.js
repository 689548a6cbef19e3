// Asking before documents are deleted, and saying what goes with them.

import { h } from "../core/dom.js";
import { count, documentName } from "../core/format.js";
import { dialog } from "./feedback.js";

export function confirmDeletion(docs, submit) {
  const alone = docs.length === 1;
  const parts = docs.flatMap((doc) => doc.parts).length;
  dialog(
    ["Delete ", alone ? h("bdi", documentName(docs[0])) : count(docs.length, "document"), "?"],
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

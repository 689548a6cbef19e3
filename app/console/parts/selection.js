// What can be done to the ticked documents.

import { refresh } from "../core/address.js";
import { documentPath } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { editDocuments, Outdated } from "../core/editing.js";
import { count, documentCount, documentName } from "../core/format.js";
import { confirmDeletion } from "./deleting.js";
import { action, notify } from "./feedback.js";
import { labelPicker } from "./labels.js";

/** It shows while any of its `boxes` is ticked, one for each of `docs`. */
export function selectionBar({ api }, labels, docs) {
  const boxes = docs.map((doc) =>
    h("input", { type: "checkbox", value: doc.id, "aria-label": `Select ${documentName(doc)}` }),
  );
  const ticked = () => docs.filter((_, at) => boxes[at].checked);
  const summary = h("strong", { role: "status" });
  const tick = (checked) => () => {
    for (const box of boxes) box.checked = checked;
    bar.update();
  };
  async function choose(label) {
    try {
      const labelled = await editDocuments(api, ticked(), { label });
      notify("good", `Labelled ${documentCount(labelled)} “${label}”.`);
      refresh();
    } catch (error) {
      if (!(error instanceof Outdated)) throw error;
      for (const box of boxes) if (error.changed.includes(box.value)) box.checked = false;
      bar.update();
      const advice = "What they changed is no longer selected. Reload the page to see it.";
      throw new Error(`${error.message} ${advice}`);
    }
  }
  const retry = action(async () => {
    const chosen = ticked();
    try {
      for (const { id } of chosen) await api.post(`${documentPath(id)}/retry`);
      notify("good", `Classifying ${documentCount(chosen)}.`);
    } finally {
      refresh();
    }
  });
  const remove = () =>
    confirmDeletion(ticked(), async () => {
      const { deleted } = await api.delete("/documents", { ids: ticked().map((doc) => doc.id) });
      notify("good", `Deleted ${count(deleted, "document")}.`);
      refresh();
    });
  const bar = h(
    ".selection.row",
    { hidden: true },
    summary,
    h("button.plain", { onclick: tick(true) }, "All"),
    h("button.plain", { onclick: tick(false) }, "None"),
    labelPicker(
      labels.map((one) => one.label),
      { name: "Label for these", choose },
    ),
    h("button", { onclick: retry }, "Classify again"),
    h("button.danger", { onclick: remove }, "Delete"),
  );
  bar.update = () => {
    bar.hidden = !ticked().length;
    fill(summary, `${ticked().length} selected`);
  };
  return Object.assign(bar, { boxes });
}

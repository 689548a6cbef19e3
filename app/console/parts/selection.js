// What can be done to the ticked documents.

import { refresh } from "../core/address.js";
import { documentPath } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { count, documentName } from "../core/format.js";
import { confirmDeletion } from "./deleting.js";
import { action, notify } from "./feedback.js";
import { labelPicker } from "./labels.js";

/** It shows while any of its `boxes` is ticked, one for each of `docs`. */
export function selectionBar({ api }, labels, docs) {
  const boxes = docs.map((doc) =>
    h("input", { type: "checkbox", value: doc.id, "aria-label": `Select ${documentName(doc)}` }),
  );
  const ids = () => boxes.filter((box) => box.checked).map((box) => box.value);
  const summary = h("strong", { role: "status" });
  const tick = (checked) => () => {
    for (const box of boxes) box.checked = checked;
    bar.update();
  };
  const onEach = (verb, change) => async () => {
    const chosen = ids();
    try {
      for (const id of chosen) await change(documentPath(id));
      notify("good", `${verb} ${count(chosen.length, "document")}.`);
    } finally {
      refresh();
    }
  };
  async function choose(label) {
    const { total } = await api.patch("/documents", { ids: ids(), label });
    notify("good", `Labelled ${count(total, "document")} “${label}”.`);
    refresh();
  }
  const retry = action(onEach("Classifying", (path) => api.post(`${path}/retry`)));
  const remove = () =>
    confirmDeletion(
      docs.filter((_, at) => boxes[at].checked),
      onEach("Deleted", api.delete),
    );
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
    bar.hidden = !ids().length;
    fill(summary, `${ids().length} selected`);
  };
  return Object.assign(bar, { boxes });
}

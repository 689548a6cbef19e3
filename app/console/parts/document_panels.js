// The panels beside a document's pages.

import { refresh } from "../core/address.js";
import { documentPath } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { pageRange, percent, REVIEW_REASONS } from "../core/format.js";
import { stackLink } from "./cards.js";
import { openCutter } from "./cutter.js";
import { action, dialog, typedObject } from "./feedback.js";
import { icon } from "./icons.js";
import { labelName, labelPicker, sorting } from "./labels.js";
import { callout, facts, field, later, panel, ticked } from "./layout.js";
import { editDocument } from "./overruling.js";
import { candidateList, evidence, metadataFacts, shownValue } from "./verdict.js";
import { versionEditor } from "./versions.js";

const changeButton = (api, doc, text, changes) =>
  h("button", { onclick: action(() => editDocument(api, doc, changes).then(refresh)) }, text);

export const failurePanel = ({ api }, doc) =>
  panel(
    "Failed",
    callout("bad", ticked(doc.error)),
    doc.review && h(".row", changeButton(api, doc, "Dismiss from review", { review: null })),
  );

export function labelPanel({ api }, doc, labels) {
  const change = (changes) => editDocument(api, doc, changes).then(refresh);
  const button = (text, changes) => changeButton(api, doc, text, changes);
  const teaches = h("input", {
    id: "teaches",
    type: "checkbox",
    checked: doc.example,
    onchange: action(() =>
      change({ example: teaches.checked }).catch((error) => {
        teaches.checked = doc.example;
        throw error;
      }),
    ),
  });
  const predicted = doc.prediction?.label;
  return panel(
    "Label",
    (!doc.review || doc.label || predicted) && h(".outcome", sorting(doc)),
    doc.review && callout("warn", REVIEW_REASONS[doc.review][1]),
    doc.prediction && [candidateList(doc.prediction), evidence(doc.prediction)],
    labelPicker(labels, {
      name: doc.parts.length ? "Label every part" : "Give it a label",
      choose: (label) => change({ label }),
    }),
    doc.label && field("Use it as an example", teaches),
    h(
      ".row",
      predicted && button("Confirm the label", { label: predicted }),
      doc.label && button("Remove the label", { label: null }),
      doc.review && button("Dismiss from review", { review: null }),
    ),
  );
}

export function partsPanel(view, doc) {
  const link = (id, text) => h("a", { href: view.href("document", { id }) }, text);
  if (doc.parent_id) {
    const where = `This is ${pageRange(doc)} of the file. `;
    return panel("Part of a stack", h("p", where, stackLink(view, doc), " to correct the cut."));
  }
  if (doc.pages.length < 2 || doc.status !== "ready") return null;
  return panel(
    "Parts",
    doc.parts.length
      ? facts(
          doc.parts.map((part) => [link(part.id, pageRange(part)), h(".caption", sorting(part))]),
        )
      : h("p.quiet", "If these pages are several documents, cut them apart."),
    h(
      ".row",
      h(
        "button",
        { onclick: () => openCutter(view.api, doc, refresh) },
        icon("cut"),
        doc.parts.length ? "Correct the cut" : "Cut into documents",
      ),
    ),
  );
}

function metadataEditor(api, doc) {
  const text = h("textarea.mono", { rows: 10 }, JSON.stringify(doc.metadata, null, 2));
  const typed = () => new Map(Object.entries(typedObject(text.value, "Metadata") ?? {}));
  return {
    content: field("Metadata, as JSON", text),
    fields: {
      inWords: (value) => (value === undefined ? "removed" : shownValue(value)),
      get: typed,
      set: (values) => (text.value = JSON.stringify(Object.fromEntries(values), null, 2)),
    },
    async save() {
      // Only changes are sent, so that what JavaScript cannot hold, such as a long id, survives.
      const entries = Object.entries(doc.metadata);
      const changes = new Map([...entries.map(([key]) => [key, null]), ...typed()]);
      for (const [key, value] of entries) {
        if (JSON.stringify(changes.get(key)) === JSON.stringify(value)) changes.delete(key);
      }
      const metadata = Object.fromEntries(changes);
      await api.patch(documentPath(doc.id), { metadata }, { etag: doc.etag });
      refresh();
    },
  };
}

export function metadataPanel({ api }, doc) {
  const shown = metadataFacts(doc.metadata);
  function edit() {
    const { element, submit } = versionEditor({
      version: doc,
      draw: (version) => metadataEditor(api, version),
      reload: () => api.get(documentPath(doc.id)),
      refusal: () => "This document was changed after you opened it.",
    });
    dialog("Edit the metadata", element, { button: "Save", submit });
  }
  return panel(
    "Metadata",
    shown,
    h(".row", h("button", { onclick: edit }, shown ? "Edit the metadata" : "Add metadata")),
  );
}

/** JavaScript rounds long whole numbers, so it must not send them back. */
const isExact = (value) =>
  value && typeof value === "object"
    ? Object.values(value).every(isExact)
    : !Number.isInteger(value) || Number.isSafeInteger(value);

export function copiesPanel({ api }, doc) {
  function copy({ filename, label, metadata }) {
    const differs =
      (label && label !== doc.label) ||
      Object.keys(metadata).some(
        (key) => JSON.stringify(metadata[key]) !== JSON.stringify(doc.metadata[key]),
      );
    const changes = { ...(label && { label }), metadata };
    return h(
      "li.stack",
      h("bdi", filename),
      label && facts([["Label", labelName(label)]]),
      metadataFacts(metadata),
      differs &&
        isExact(metadata) &&
        h(".row", changeButton(api, doc, "Use these values", changes)),
    );
  }
  if (!doc.copies.length) return null;
  return panel(
    "Copies",
    h("p.quiet", "The same file was sent again, under these names or with values not taken."),
    h("ul.stack.copies", doc.copies.map(copy)),
  );
}

/** Fetches a page's text only while it is open. */
export function textPanel({ api }, doc) {
  const body = h("div");
  const element = h("details.panel", { ontoggle: load }, h("summary", "Text of this page"), body);
  let number;
  function load() {
    if (!element.open) return;
    const read = api
      .get(`${documentPath(doc.id)}/pages/${number}/text`)
      .then(({ text, text_confidence }) => [
        text_confidence !== null &&
          h("p.quiet", `${percent(text_confidence)} of the writing was read well.`),
        h("p.page-text", text || "The page has no words."),
      ]);
    fill(body, later("Loading…", read));
  }
  function show(page) {
    number = page.number;
    load();
  }
  return { element, show };
}

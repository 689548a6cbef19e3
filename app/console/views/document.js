import { go, keptFile, note, refresh } from "../core/address.js";
import { documentPath } from "../core/api.js";
import { every, fill, h, onKeys } from "../core/dom.js";
import { baseName, count, moment, pageRange, percent, REVIEW_REASONS } from "../core/format.js";
import { coverPage } from "../parts/cards.js";
import { openCutter } from "../parts/cutter.js";
import { action, dialog, notify, typedObject } from "../parts/feedback.js";
import { icon } from "../parts/icons.js";
import { labelPicker, sorting } from "../parts/labels.js";
import { callout, facts, field, heading, later, panel } from "../parts/layout.js";
import { candidateList, evidence, shownValue } from "../parts/verdict.js";
import { pageViewer } from "../parts/viewer.js";
import { findWords, markedLine } from "./search.js";

const HITS_A_REQUEST = 1000;
const MAX_HITS = 5000;

async function hitsIn({ api, params }, doc) {
  if (!params.q && !keptFile(params.image)) return [];
  const options = { filter: JSON.stringify({ document_id: doc.id }), limit: HITS_A_REQUEST };
  const hits = [];
  do {
    const answer = await findWords(api, params, options);
    hits.push(...answer.hits);
    options.cursor = answer.next_cursor;
  } while (options.cursor && hits.length < MAX_HITS);
  return hits.filter((hit) => hit.document_id === doc.id).sort((a, b) => a.page - b.page);
}

async function download(api, doc) {
  const response = await api.download(`${documentPath(doc.id)}/file`);
  const name = decodeURIComponent(response.headers.get("content-disposition").split("''").pop());
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function actions(view, doc, alike) {
  const { api } = view;
  const retry = action(() => api.post(`${documentPath(doc.id)}/retry`).then(refresh));
  const remove = () =>
    dialog(
      "Delete this document?",
      h(
        "p",
        `Its file, words and metadata${doc.parts.length ? ", and all its parts," : ""} are erased for good.`,
      ),
      {
        button: "Delete for good",
        danger: true,
        async submit() {
          await api.delete(documentPath(doc.id));
          notify("good", "Deleted the document.");
          go(view.href("browse"), { replace: true });
        },
      },
    );
  const broken = doc.status === "failed" || doc.pages.some((page) => page.error);
  return [
    doc.status === "ready" && doc.kind === "page" && alike,
    h("button", { onclick: action(() => download(api, doc)) }, icon("download"), "Download"),
    (broken || !doc.label) &&
      h("button", { onclick: retry }, icon("turn"), broken ? "Retry" : "Classify again"),
    h("button.danger", { onclick: remove }, icon("trash"), "Delete"),
  ];
}

function labelPanel({ api }, doc, labels) {
  const change = (changes) => api.patch(documentPath(doc.id), changes).then(refresh);
  const button = (text, changes) => h("button", { onclick: action(() => change(changes)) }, text);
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

function partsPanel(view, doc) {
  const link = (id, text) => h("a", { href: view.href("document", { id }) }, text);
  if (doc.parent_id) {
    return panel(
      "Part of a stack",
      h(
        "p",
        `This is ${pageRange(doc)} of the file. `,
        link(doc.parent_id, "Open the stack"),
        " to correct the cut.",
      ),
    );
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

function metadataPanel({ api }, doc) {
  const entries = Object.entries(doc.metadata);
  function edit() {
    const text = h("textarea.mono", { rows: 10 }, JSON.stringify(doc.metadata, null, 2));
    dialog("Edit the metadata", field("Metadata, as JSON", text), {
      button: "Save",
      async submit() {
        // Only changes are sent, so that what JavaScript cannot hold, such as a long id, survives.
        const typed = new Map(Object.entries(typedObject(text.value, "Metadata") ?? {}));
        const changes = new Map([...entries.map(([key]) => [key, null]), ...typed]);
        for (const [key, value] of entries) {
          if (JSON.stringify(typed.get(key)) === JSON.stringify(value)) changes.delete(key);
        }
        await api.patch(documentPath(doc.id), { metadata: Object.fromEntries(changes) });
        refresh();
      },
    });
  }
  return panel(
    "Metadata",
    facts(entries.map(([key, value]) => [h("bdi", key), h("bdi", shownValue(value))])),
    h(
      ".row",
      h("button", { onclick: edit }, entries.length ? "Edit the metadata" : "Add metadata"),
    ),
  );
}

/** Fetches a page's text only while it is open. */
function textPanel({ api }, doc) {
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

export async function documentView(view) {
  const { api, params, signal } = view;
  const [doc, labels] = await Promise.all([api.get(documentPath(params.id)), api.labels()]);
  const hits = await hitsIn(view, doc);
  const pending = doc.status === "queued" || doc.status === "processing";
  const bar = pending && h("progress", { value: doc.progress, "aria-label": "Progress" });
  if (pending) {
    every(1, signal, async () => {
      const now = await api.get(documentPath(doc.id));
      bar.value = now.progress;
      if (now.status !== doc.status) refresh();
    });
  }

  const text = textPanel(view, doc);
  const alike = h("a.button", icon("similar"), "More like this");
  const buttons = hits.map((hit) =>
    h(
      "button.plain",
      { onclick: () => viewer.show(hit.page, hit) },
      doc.pages.length > 1 && h("small.quiet", `p. ${hit.page}`),
      markedLine(hit),
    ),
  );
  function onPage(page, hit) {
    const box = hit?.box.join(",");
    note(
      view.href("document", { ...params, page: page.number > 1 || box ? page.number : null, box }),
    );
    alike.href = view.href("similar", { id: doc.id, page: page.number });
    buttons.forEach((button, at) => (button.ariaCurrent = String(hits[at] === hit)));
    text.show(page);
  }
  const first = Number(params.page) || hits[0]?.page || coverPage(doc)?.number;
  const hit = hits.find((one) => one.page === first && one.box.join(",") === params.box);
  const viewer = pageViewer(api, doc, { first, hit, hits, onPage });
  onKeys(signal, viewer.keys);

  return [
    heading(
      h("bdi", baseName(doc.filename)),
      `${count(doc.pages.length, "page")} · added ${moment(doc.created_at)}`,
      actions(view, doc, alike),
    ),
    h(
      ".with-side.reading",
      viewer.element,
      h(
        ".stack",
        pending && panel("Processing", bar),
        hits.length > 0 && panel(count(hits.length, "hit"), h(".hit-list", buttons)),
        partsPanel(view, doc),
        doc.status !== "failed" && [labelPanel(view, doc, labels), text.element],
        metadataPanel(view, doc),
        panel(
          "File",
          facts([
            ["Sent as", h("bdi", doc.filename)],
            ["Id", h("code", doc.id)],
            doc.external_id && ["Your id", h("bdi", doc.external_id)],
            ["SHA-256", h("code", doc.sha256)],
          ]),
        ),
      ),
    ),
  ];
}

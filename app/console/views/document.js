import { go, keptFile, note, refresh } from "../core/address.js";
import { documentPath, unlessGone } from "../core/api.js";
import { every, h, onKeys } from "../core/dom.js";
import { count, documentName, isPending, moment } from "../core/format.js";
import { coverPage } from "../parts/cards.js";
import { deleteDocument } from "../parts/deleting.js";
import {
  copiesPanel,
  failurePanel,
  labelPanel,
  metadataPanel,
  partsPanel,
  textPanel,
} from "../parts/document_panels.js";
import { action } from "../parts/feedback.js";
import { historyList, historyPanel, readHistory } from "../parts/history.js";
import { findWords, markedLine } from "../parts/hits.js";
import { icon } from "../parts/icons.js";
import { facts, heading, panel } from "../parts/layout.js";
import { pageViewer } from "../parts/viewer.js";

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
  const remove = () => deleteDocument(api, doc, () => go(view.href("browse"), { replace: true }));
  const broken = doc.status === "failed" || doc.pages.some((page) => page.error);
  return [
    doc.status === "ready" && doc.kind === "page" && alike,
    h("button", { onclick: action(() => download(api, doc)) }, icon("download"), "Download"),
    (broken || !doc.label) &&
      h("button", { onclick: retry }, icon("turn"), broken ? "Retry" : "Classify again"),
    h("button.danger", { onclick: remove }, icon("trash"), "Delete"),
  ];
}

async function deletedDocument({ api, params }) {
  const history = await readHistory(api, params.id);
  return h(
    ".stack.narrow",
    heading("Deleted document", "It was deleted, or replaced by a new cut. Its content is erased."),
    panel("History", historyList(history)),
  );
}

export async function documentView(view) {
  const { api, params, signal } = view;
  const [doc, labels] = await Promise.all([
    api.get(documentPath(params.id)).catch(unlessGone),
    api.labels(),
  ]);
  if (!doc) return deletedDocument(view);
  const hits = await hitsIn(view, doc);
  const pending = isPending(doc);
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
      h("bdi", documentName(doc)),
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
        doc.status === "failed"
          ? failurePanel(view, doc)
          : [labelPanel(view, doc, labels), text.element],
        metadataPanel(view, doc),
        copiesPanel(view, doc),
        historyPanel(view, doc),
        panel(
          "File",
          facts([
            ["Sent as", h("bdi", doc.filename)],
            ["Id", h("code", doc.id)],
            doc.external_id && ["Your id", h("bdi", doc.external_id)],
            doc.replaces.length > 0 && [
              "Replaces",
              doc.replaces.map((id) =>
                h("div", h("a", { href: view.href("document", { id }) }, h("code", id))),
              ),
            ],
            ["SHA-256", h("code", doc.sha256)],
          ]),
        ),
      ),
    ),
  ];
}

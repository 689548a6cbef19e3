import { go, refresh } from "../core/address.js";
import { every, fill, h } from "../core/dom.js";
import { count, number } from "../core/format.js";
import { uploadsOf } from "../core/uploads.js";
import { documentCard } from "../parts/cards.js";
import { onFiles } from "../parts/dropping.js";
import { icon } from "../parts/icons.js";
import { labelName } from "../parts/labels.js";
import { emptyState, heading, pager } from "../parts/layout.js";
import { openRenaming } from "../parts/renaming.js";
import { selectionBar } from "../parts/selection.js";
import { sortAgainButton } from "../parts/sorting_again.js";

const CARDS = 60;
const LISTED_LABELS = 25;
const WATCH_SECONDS = 2;

const SHELVES = new Map([
  ["unsorted", ["Unsorted", { status: "ready", filter: '{"sorted_as":null}' }]],
  ["review", ["In review", { review: true }]],
  ["stacks", ["Stacks", { stack: true }]],
  ["hardly-read", ["Hardly read", { hardly_read: true }]],
  ["failed", ["Failed", { status: "failed" }]],
]);

function shelves(view, labels) {
  const { label, show } = view.params;
  const link = (text, params, total) => {
    const current = params.label === label && params.show === show;
    return h(
      "a",
      { href: view.href("browse", params), "aria-current": current && "true" },
      text,
      total > 0 && h("small", number(total)),
    );
  };
  const list = h(".shelf-list");
  function offer(typed = "") {
    const found = labels.filter((one) => one.label.toLowerCase().includes(typed.toLowerCase()));
    fill(
      list,
      found
        .filter((one, at) => at < LISTED_LABELS || one.label === label)
        .map((one) =>
          link(labelName(one.label), { label: one.label }, one.labelled + one.predicted),
        ),
      found.length > LISTED_LABELS &&
        h("small.quiet", `and ${number(found.length - LISTED_LABELS)} more`),
    );
  }
  offer();
  const finder = { type: "search", placeholder: "Find a label", "aria-label": "Find a label" };
  return h(
    "nav.shelves",
    { "aria-label": "Labels" },
    link("All", {}),
    [...SHELVES].map(([key, [text]]) => link(text, { show: key }, view.collection.counts[key])),
    labels.length > 0 && h("p.section", "Labels"),
    labels.length > LISTED_LABELS &&
      h("input", { ...finder, oninput: (event) => offer(event.target.value) }),
    list,
  );
}

export async function browse(view) {
  const { api, params, collection, signal } = view;
  const [shelf, conditions] = SHELVES.get(params.show) ?? [];
  const list = () =>
    api.get("/documents", {
      ...conditions,
      sorted_as: params.label,
      cursor: params.cursor,
      limit: CARDS,
    });
  const [{ labels }, found] = await Promise.all([api.get("/labels"), list()]);
  const uploading = h("a.button.primary", { href: view.href("upload") }, icon("upload"), "Upload");
  onFiles(signal, (files) => {
    uploadsOf(collection).add(files);
    go(view.href("upload"));
  });

  const bar = selectionBar(view, labels, found.documents);
  if (collection.counts.pending || !collection.counts.documents) {
    const look = ({ documents }) =>
      documents.map((doc) => [doc.id, doc.status, doc.review, doc.prediction?.label]).join();
    every(WATCH_SECONDS, signal, async () => {
      const changed = look(await list()) !== look(found);
      if (changed && bar.hidden && !document.activeElement.matches("input, select")) refresh();
    });
  }
  if (!collection.counts.documents) {
    return [
      heading("Documents"),
      emptyState(
        "upload",
        "No documents yet",
        "Drop scans or whole folders anywhere on this page.",
        uploading,
      ),
    ];
  }

  const grouping =
    (!labels.length || params.show === "unsorted") &&
    h("a.button", { href: view.href("groups") }, icon("groups"), "Label look-alikes together");
  const sorting =
    params.show === "failed"
      ? sortAgainButton(view, {}, "Retry all")
      : labels.length > 0 && params.show === "unsorted" && sortAgainButton(view);
  const shown = labels.find((one) => one.label === params.label);
  const renaming =
    shown && h("button", { onclick: () => openRenaming(view, shown, labels) }, "Rename or merge");
  const cards = found.documents.map((doc, at) =>
    documentCard(view, doc, { corner: bar.boxes[at] }),
  );
  return [
    heading(
      params.label ? h("bdi", params.label) : (shelf ?? "Documents"),
      params.show === "stacks"
        ? `${count(found.total, "stack")}, newest first. Only their parts count as documents.`
        : `${count(found.total, "document")}, newest first`,
      renaming,
      grouping,
      sorting,
      uploading,
    ),
    h(
      ".with-shelves",
      shelves(view, labels),
      h(
        ".stack",
        bar,
        cards.length
          ? h("ul.cards", { onchange: bar.update }, cards)
          : emptyState(
              "check",
              "Nothing here",
              "No document is of this kind at present.",
              h("a.button", { href: view.href("browse") }, "Show all documents"),
            ),
        pager(view, found.next_cursor),
      ),
    ),
  ];
}

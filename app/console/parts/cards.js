// Thumbnails of documents and pages, with their captions.

import { h } from "../core/dom.js";
import { baseName, count, documentName, pageOfFile, pageRange } from "../core/format.js";
import { icon } from "./icons.js";
import { labelName, sorting } from "./labels.js";
import { emptyState } from "./layout.js";
import { noPicture, thumbnail } from "./pictures.js";

export const LOOK_ALIKES = 30;

export const coverPage = (doc) =>
  doc.pages.find((page) => !page.blank && !page.error) ?? doc.pages[0];

export const documentLink = (view, doc, params) =>
  h(
    "a",
    { href: view.href("document", { id: doc.id, ...params }), title: doc.filename },
    h("bdi", documentName(doc)),
  );

/** Leads to what is left of its history. */
export const deletedLink = (view, id) =>
  h("a.quiet", { href: view.href("document", { id }), title: id }, "Deleted document");

export const stackLink = (view, { parent_id: id, first_page: page }) =>
  h("a", { href: view.href("document", { id, page }) }, "Open the stack");

/** `corner` is laid over the picture, such as a checkbox. */
export function card(view, { id, filename, page, caption, note, corner, width }) {
  const number = page?.number > 1 ? page.number : null;
  const like = `More like ${baseName(filename)}`;
  return h(
    "li.card",
    page ? thumbnail(view.api, id, page, width) : h("span.thumbnail", noPicture()),
    h(".name", documentLink(view, { id, filename }, { page: number })),
    caption && h(".caption", caption),
    note && h("span.note", note),
    corner && h("label.corner", corner),
    page &&
      h(
        "a.like",
        {
          href: view.href("similar", { id, page: number }),
          "aria-label": like,
          title: "More like this",
        },
        icon("similar"),
      ),
  );
}

export function documentCard(view, doc, { page = coverPage(doc), ...options } = {}) {
  const extent = doc.parent_id
    ? pageRange(doc)
    : doc.pages.length > 1 && count(doc.pages.length, "page");
  return card(view, {
    id: doc.id,
    filename: doc.filename,
    caption: sorting(doc),
    note: extent,
    page: doc.status === "failed" ? null : page,
    ...options,
  });
}

/** Look-alike pages, nearest first. */
export async function pageHits(view, hits) {
  if (!hits.length) {
    const why = "The page is blank, or there are no others to compare it with.";
    return emptyState("similar", "No look-alikes", why);
  }
  const docs = await view.api.documents(hits.map((hit) => hit.document_id));
  return h(
    "ol.cards",
    hits
      .filter((hit) => docs.has(hit.document_id))
      .map((hit) => {
        const doc = docs.get(hit.document_id);
        const oneOfMany = doc.parent_id || doc.pages.length > 1;
        const where = oneOfMany ? `page ${pageOfFile(doc, hit.page)} · ` : "";
        const page = doc.pages.find(({ number }) => number === hit.page);
        return documentCard(view, doc, {
          page,
          note: `${where}distance ${hit.distance.toFixed(3)}`,
        });
      }),
  );
}

export const exampleCards = (view, neighbours, width) =>
  h(
    "ol.cards.examples",
    neighbours.map(({ document_id: id, filename, page, label }) =>
      card(view, {
        id,
        filename,
        page: { number: page },
        caption: label && labelName(label),
        width,
      }),
    ),
  );

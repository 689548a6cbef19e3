import { documentPath } from "../core/api.js";
import { h } from "../core/dom.js";
import { baseName, pageOfFile } from "../core/format.js";
import { coverPage, documentCard, LOOK_ALIKES, pageHits } from "../parts/cards.js";
import { heading, later } from "../parts/layout.js";

export async function similar(view) {
  const { api, params } = view;
  const doc = await api.get(documentPath(params.id));
  const page = doc.pages.find(({ number }) => number === Number(params.page)) ?? coverPage(doc);
  const found = api.get(`${documentPath(doc.id)}/similar`, {
    page: page.number,
    limit: LOOK_ALIKES,
  });
  return [
    heading("More like this", [
      "Pages laid out like ",
      h("bdi", baseName(doc.filename)),
      `, page ${pageOfFile(doc, page.number)}. Nearest first.`,
    ]),
    h(
      ".with-query",
      h("ul.cards.query", documentCard(view, doc, { page, width: 400 })),
      later(
        "Comparing…",
        found.then(({ hits }) => pageHits(view, hits)),
      ),
    ),
  ];
}

import { go, keepFile, keptFile } from "../core/address.js";
import { formOf } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, pageOfFile, percent } from "../core/format.js";
import { aspect, isSideways, lineAround, placement } from "../core/geometry.js";
import { documentLink, LOOK_ALIKES, pageHits } from "../parts/cards.js";
import { chooser, onFiles } from "../parts/dropping.js";
import { findWords, markedLine } from "../parts/hits.js";
import { icon } from "../parts/icons.js";
import { sorting } from "../parts/labels.js";
import {
  callout,
  emptyState,
  facts,
  heading,
  later,
  pager,
  panel,
  tabs,
  tag,
} from "../parts/layout.js";
import { fetchPage, picture, preview, sharp, thumbnail } from "../parts/pictures.js";

const HITS = 30;
const LINES_A_DOCUMENT = 3;
const CROP_PIXELS = 760;
const WORD_PIXELS = 21; // high
const SURE = 0.9;

async function looksLikeWord(file) {
  const bitmap = await createImageBitmap(file).catch(() => null);
  return bitmap && (bitmap.width > 2 * bitmap.height || bitmap.height < 200);
}

function crop(api, hit, page) {
  const box = lineAround(hit.box, page, Math.min(innerWidth, CROP_PIXELS) / WORD_PIXELS);
  const shape = aspect(box, page.rotation);
  const width = Math.min(
    sharp(CROP_PIXELS) / (isSideways(page.rotation) ? shape : 1),
    box[2] - box[0],
  );
  return h(
    "span.crop",
    { style: { "--aspect": shape } },
    picture(() => fetchPage(api, hit.document_id, page, { box, width })),
    h("span.hit", { style: placement(hit.box, box, page.rotation) }),
  );
}

function result(view, doc, hits) {
  const { q, image, loose } = view.params;
  const at = (hit) => ({ q, image, loose, page: hit.page, box: hit.box.join(",") });
  const to = (hit) => ({ href: view.href("document", { id: doc.id, ...at(hit) }) });
  const pageOf = (hit) => doc.pages.find(({ number }) => number === hit.page);
  const line = (hit) =>
    h(
      "a.line",
      to(hit),
      crop(view.api, hit, pageOf(hit)),
      h(
        "span.row",
        doc.pages.length > 1 && tag("neutral", `page ${pageOfFile(doc, hit.page)}`),
        markedLine(hit),
        hit.score < SURE && tag("warn", `${percent(hit.score)} sure`),
      ),
    );
  const more = hits.length - LINES_A_DOCUMENT;
  return h(
    "li.panel.result",
    h(
      "a",
      { ...to(hits[0]), tabindex: -1, "aria-hidden": "true" },
      thumbnail(view.api, doc.id, pageOf(hits[0]), 130),
    ),
    h(
      ".stack",
      h(".row", h("h2", documentLink(view, doc, at(hits[0]))), sorting(doc)),
      hits.slice(0, LINES_A_DOCUMENT).map(line),
      more > 0 && h("a", to(hits[LINES_A_DOCUMENT]), `${count(more, "more hit")} in this document`),
    ),
  );
}

function caveats(view, { pending, hardly_read, read_text }) {
  const notes = [
    !read_text && [
      "This collection's pages are not read. Turn reading on in the ",
      h("a", { href: view.href("settings") }, "settings"),
      ". ",
    ],
    pending > 0 && `${count(pending, "document")} cannot be searched yet. `,
    hardly_read > 0 && [
      h("a", { href: view.href("browse", { show: "hardly-read" }) }, count(hardly_read, "page")),
      " could hardly be read, so a word may be missed there.",
    ],
  ].filter(Boolean);
  return notes.length > 0 && callout("info", notes);
}

async function wordResults(view) {
  const { api, params } = view;
  const answer = await findWords(api, params, { limit: HITS, cursor: params.cursor });
  const byDocument = Map.groupBy(answer.hits, (hit) => hit.document_id);
  const docs = await api.documents(byDocument.keys());
  const loosen =
    !params.loose &&
    h(
      "a.button",
      { href: view.href("search", { ...params, cursor: null, loose: 1 }) },
      "Show doubtful matches too",
    );
  if (!docs.size) {
    return [
      caveats(view, answer),
      emptyState(
        "search",
        "No hits",
        "Try fewer words, or the start of one with a star: invoi*",
        loosen,
      ),
    ];
  }
  const more = answer.next_cursor ? ", and more follow" : "";
  return [
    h(
      "p.quiet",
      { role: "status" },
      `${count(answer.hits.length, "hit")} in ${count(docs.size, "document")}${more}`,
    ),
    h(
      "ol.stack",
      [...byDocument].map(([id, hits]) => docs.has(id) && result(view, docs.get(id), hits)),
    ),
    pager(view, answer.next_cursor, ["Best hits", "More hits"]),
    caveats(view, answer),
  ];
}

async function pageResults(view, file) {
  const { hits } = await view.api.ask("/similar", formOf(file), { limit: LOOK_ALIKES });
  return pageHits(view, hits);
}

function byExample(view, file) {
  const { image, as } = view.params;
  const mode = (text, value) => [text, view.href("search", { image, as: value }), as === value];
  return h(
    ".with-query",
    h(
      `.stack.query.${as === "word" ? "word" : "page"}`,
      preview(view.api, file),
      tabs("Search it as", [mode("A word", "word"), mode("A page", "page")]),
    ),
    later("Searching…", as === "word" ? wordResults(view) : pageResults(view, file)),
  );
}

const tips = () =>
  h(
    ".narrow",
    panel(
      "Ways to search",
      facts([
        [h("code", "overdue invoice"), "Both words on one page, also where they were misread"],
        [h("code", '"thirty days"'), "A phrase, also across a line break"],
        [h("code", "deliver*"), "Words that begin like this"],
        [h("code", "INV-2024/0042"), "A number, with or without its punctuation"],
        ["An image", "Paste or drop a word to find that word, or a page to find look-alikes"],
      ]),
    ),
  );

export function search(view) {
  const { params } = view;
  const text = h("input", {
    type: "search",
    value: params.q,
    "aria-label": "Words to find",
    "data-focus": true,
    placeholder: "Words, a “phrase”, or paste an image",
  });
  const file = keptFile(params.image);
  function onsubmit(event) {
    event.preventDefault();
    go(view.href("search", { q: text.value.trim() }));
  }
  async function take([{ file: example }]) {
    const as = (await looksLikeWord(example)) ? "word" : "page";
    go(view.href("search", { image: keepFile(example), as }));
  }
  onFiles(view.signal, take);

  let results = tips();
  if (params.q) results = later("Searching…", wordResults(view));
  else if (file) results = byExample(view, file);
  else if (params.image)
    results = [callout("info", "An address cannot hold an image. Drop it again."), results];
  return [
    heading("Search"),
    h(
      "form.search-bar",
      { role: "search", onsubmit },
      h(".with-icon", icon("search"), text),
      h("button.primary", "Search"),
      chooser("button", [icon("image"), "By image"], take),
    ),
    results,
  ];
}

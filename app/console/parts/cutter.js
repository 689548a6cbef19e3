// Correcting where a stack is cut into documents.

import { documentPath } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { count } from "../core/format.js";
import { dialog } from "./feedback.js";
import { iconButton } from "./layout.js";
import { thumbnail } from "./pictures.js";
import { versionEditor } from "./versions.js";

const cutName = (number) => `Cut before page ${number}`;

function cuts(api, doc, done) {
  let starts = new Set(doc.parts.map((part) => part.first_page));
  const list = h("ol.cutter");
  const summary = h("p", { role: "status" });
  // A deleted part leaves a gap, which no range may span.
  const mustStart = (page, at) => doc.pages[at - 1]?.number !== page.number - 1;

  function ranges() {
    const parts = [];
    doc.pages.forEach((page, at) => {
      if (mustStart(page, at) || starts.has(page.number)) parts.push({ first_page: page.number });
      parts.at(-1).last_page = page.number;
    });
    return parts;
  }

  const tell = () => fill(summary, `This makes ${count(ranges().length, "document")}.`);

  function scissors(page, at) {
    const { number } = page;
    function toggle({ currentTarget }) {
      if (!starts.delete(number)) starts.add(number);
      currentTarget.ariaPressed = String(starts.has(number));
      tell();
    }
    return iconButton("cut", cutName(number), toggle, {
      "aria-pressed": String(mustStart(page, at) || starts.has(number)),
      disabled: mustStart(page, at),
    });
  }

  function draw() {
    const item = (page, at) =>
      h(
        "li",
        scissors(page, at),
        h(
          "figure",
          thumbnail(api, doc.id, page, 160),
          h("figcaption.quiet", `Page ${page.number}`),
        ),
      );
    return [fill(list, doc.pages.map(item)), tell()];
  }

  return {
    content: draw(),
    fields: {
      inWords: (value) => (value ? "yes" : "no"),
      get: () => new Map(ranges().map((part) => [cutName(part.first_page), true])),
      set(values) {
        starts = new Set(
          doc.pages.map((page) => page.number).filter((n) => values.get(cutName(n))),
        );
        draw();
      },
    },
    async save() {
      await api.put(`${documentPath(doc.id)}/parts`, { parts: ranges() }, { etag: doc.etag });
      done();
    },
  };
}

export function openCutter(api, doc, done) {
  const { element, submit } = versionEditor({
    version: doc,
    draw: (version) => cuts(api, version, done),
    reload: () => api.get(documentPath(doc.id)),
    refusal: () => "This file or one of its parts was changed after you opened it.",
  });
  dialog(
    "Cut into documents",
    [
      h(
        "p.quiet",
        "Press the scissors before each page that begins a document. Parts that change are " +
          "withdrawn from their routes, and the new ones are classified and routed.",
      ),
      element,
    ],
    { button: "Save the cuts", submit },
  );
}

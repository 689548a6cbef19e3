// Correcting where a stack is cut into documents.

import { documentPath } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { count } from "../core/format.js";
import { dialog } from "./feedback.js";
import { iconButton } from "./layout.js";
import { thumbnail } from "./pictures.js";

export function openCutter(api, doc, done) {
  const starts = new Set(doc.parts.map((part) => part.first_page));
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
    return iconButton("cut", `Cut before page ${number}`, toggle, {
      "aria-pressed": String(mustStart(page, at) || starts.has(number)),
      disabled: mustStart(page, at),
    });
  }

  const pages = doc.pages.map((page, at) =>
    h(
      "li",
      scissors(page, at),
      h("figure", thumbnail(api, doc.id, page, 160), h("figcaption.quiet", `Page ${page.number}`)),
    ),
  );
  dialog(
    "Cut into documents",
    [
      h(
        "p.quiet",
        "Press the scissors before each page that begins a document. " +
          "Parts that change are classified and routed again.",
      ),
      h("ol.cutter", pages),
      tell(),
    ],
    {
      button: "Save the cuts",
      async submit() {
        await api.put(`${documentPath(doc.id)}/parts`, { parts: ranges() });
        done();
      },
    },
  );
}

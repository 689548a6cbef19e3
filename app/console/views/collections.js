import { go, href } from "../core/address.js";
import { collectionApi } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, number } from "../core/format.js";
import { form } from "../parts/feedback.js";
import { callout, field, heading, panel, tag } from "../parts/layout.js";
import { NAME, NAME_HINT } from "../parts/route_editor.js";

const taken = (name) =>
  callout(
    "warn",
    `There is a collection “${name}” already, and it was left as it is. Choose another name, or `,
    h("a", { href: href(name, "browse") }, "open that collection"),
    ".",
  );

function creation(known) {
  const name = h("input", { ...NAME, placeholder: "mailroom", "data-focus": !known.length });
  const read = h("input", { type: "checkbox", checked: true });
  return form(
    [
      field("Name", name, NAME_HINT),
      field("Read the text", read, "Needed for searching words. Layout alone is much faster."),
    ],
    h("button.primary", "Create the collection"),
    async () => {
      try {
        await collectionApi(name.value).put("", { read_text: read.checked }, { isNew: true });
      } catch (error) {
        throw error.status === 412 ? Object.assign(error, { notice: taken(name.value) }) : error;
      }
      go(href(name.value, "upload"));
    },
  );
}

const tile = ({ name, counts }) =>
  h(
    "li",
    h(
      "a.panel.tile",
      { href: href(name, "browse") },
      h("h2", name),
      h("p.quiet", `${count(counts.documents, "document")} · ${count(counts.pages, "page")}`),
      h(
        ".row",
        counts.review > 0 && tag("warn", `${number(counts.review)} to review`),
        counts.pending > 0 && tag("info", `${number(counts.pending)} processing`),
        counts.failed > 0 && tag("bad", `${number(counts.failed)} failed`),
      ),
    ),
  );

export function collections(known) {
  if (!known.length) {
    return h(
      "section.panel.alone",
      h("h1", "Welcome to Pagehound"),
      h(
        "p.quiet",
        "Create a collection and drop your scans into it. Label one of each kind, " +
          "and those that follow are sorted for you.",
      ),
      creation(known),
    );
  }
  return [
    heading("Collections", "Each has its own documents, labels and routes."),
    h("ul.tiles", known.map(tile)),
    h(".narrow", panel("New collection", creation(known))),
  ];
}

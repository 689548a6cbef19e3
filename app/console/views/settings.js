import { go, href, refresh } from "../core/address.js";
import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, number } from "../core/format.js";
import { confirmed, dialog, form, notify } from "../parts/feedback.js";
import { field, figures, heading, panel, percentInput, select } from "../parts/layout.js";
import { deleteUnchanged, versionEditor } from "../parts/versions.js";

function confirmDeletion({ api, name, collection }) {
  const typed = h("input", { required: true, autocomplete: "off" });
  dialog(
    `Delete ${name}?`,
    [
      h("p", `This erases ${count(collection.counts.documents, "document")} for good.`),
      field("Type the collection's name", typed),
    ],
    {
      button: "Delete for good",
      danger: true,
      async submit() {
        if (typed.value.trim() !== name) throw new Error("That is not the collection's name.");
        const deleted = await deleteUnchanged(api, "", collection.etag, "The collection");
        if (deleted) go(href(null, "collections"));
      },
    },
  );
}

const confirmErasingText = ({ counts }) =>
  confirmed(
    "Turn reading off and erase the text?",
    [
      h(
        "p",
        `This erases the text of every stored page (${count(counts.pages, "page")} at present). ` +
          "Words can no longer be searched, and routes that ask for text stop matching.",
      ),
      h("p", "The files stay. If you turn reading on again, every page must be read anew."),
    ],
    { button: "Erase the text", danger: true },
  );

function settingsFields(api, { collection, lexicons }) {
  const sure = percentInput(collection.min_confidence, { required: true });
  const read = h("input", { type: "checkbox", checked: collection.read_text });
  const lexicon = select(
    [["", "None"], ...lexicons.map(({ name, size }) => [name, `${name} (${count(size, "word")})`])],
    collection.lexicon ?? "",
  );
  const suggest = h("textarea", { rows: 2 }, collection.suggest_fields.join("\n"));
  const bits = h("input", {
    type: "number",
    required: true,
    min: 8,
    max: 512,
    step: 8,
    value: collection.bits,
  });

  async function save() {
    if (collection.read_text && !read.checked && !(await confirmErasingText(collection))) return;
    const changes = {
      min_confidence: sure.value === sure.defaultValue ? undefined : sure.value / 100,
      read_text: read.checked,
      lexicon: lexicon.value || null,
      suggest_fields: suggest.value
        .split("\n")
        .map((key) => key.trim())
        .filter(Boolean),
      bits: Number(bits.value),
    };
    await api.put("", changes, { etag: collection.etag });
    notify("good", "Saved the settings.");
    refresh();
  }

  return {
    save,
    content: [
      field("Confidence needed, in percent", sure, "Below this a document waits for review."),
      field(
        "Read the text",
        read,
        "Needed for searching words, and for telling apart senders who use one template.",
      ),
      field("Lexicon", lexicon, "Words that you expect. Add lists with PUT /v1/lexicons/NAME."),
      field(
        "Metadata to suggest",
        suggest,
        "Keys to carry over from the nearest examples, one a line.",
      ),
      field("Bits a page", bits, "Longer codes tell layouts apart better, and take more memory."),
    ],
  };
}

export async function settings(view) {
  const { api, collection, signal } = view;
  const withLexicons = async (version) => ({
    collection: version,
    lexicons: (await call("GET", "lexicons", { signal })).lexicons,
  });
  const { element, submit } = versionEditor({
    version: await withLexicons(collection),
    draw: (version) => settingsFields(api, version),
    reload: () => api.get("").then(withLexicons),
    refusal: () => "Someone else changed these settings after you opened them.",
  });
  const { documents, pages, words, hardly_read } = collection.counts;
  return h(
    ".stack.narrow",
    heading("Settings", "A change applies to stored pages too."),
    figures(
      Object.entries({
        Documents: documents,
        Pages: pages,
        Words: words,
        "Hardly read": hardly_read,
      }).map(([name, value]) => [name, number(value)]),
    ),
    panel(null, form(element, h("button.primary", "Save the settings"), submit)),
    panel(
      "Delete this collection",
      h("p.quiet", "Erases its documents, labels, routes and deliveries."),
      h(
        ".row",
        h("button.danger", { onclick: () => confirmDeletion(view) }, "Delete the collection"),
      ),
    ),
  );
}

import { go, href, refresh } from "../core/address.js";
import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, number } from "../core/format.js";
import { dialog, form, notify } from "../parts/feedback.js";
import { field, figures, heading, panel, percentInput, select } from "../parts/layout.js";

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
        await api.delete("");
        go(href(null, "collections"));
      },
    },
  );
}

export async function settings(view) {
  const { api, collection, signal } = view;
  const { lexicons } = await call("GET", "lexicons", { signal });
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
    await api.put("", {
      min_confidence: sure.value === sure.defaultValue ? undefined : sure.value / 100,
      read_text: read.checked,
      lexicon: lexicon.value || null,
      suggest_fields: suggest.value
        .split("\n")
        .map((key) => key.trim())
        .filter(Boolean),
      bits: Number(bits.value),
    });
    notify("good", "Saved the settings.");
    refresh();
  }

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
    panel(
      null,
      form(
        [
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
          field(
            "Bits a page",
            bits,
            "Longer codes tell layouts apart better, and take more memory.",
          ),
        ],
        h("button.primary", "Save the settings"),
        save,
      ),
    ),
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

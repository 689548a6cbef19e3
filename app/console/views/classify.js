import { go, keepFile, keptFile } from "../core/address.js";
import { formOf } from "../core/api.js";
import { h } from "../core/dom.js";
import { SPLITS } from "../core/format.js";
import { exampleCards } from "../parts/cards.js";
import { chooser, dropZone, onFiles } from "../parts/dropping.js";
import { notify } from "../parts/feedback.js";
import { labelPicker } from "../parts/labels.js";
import { field, heading, later, panel, select } from "../parts/layout.js";
import { noExamples } from "../parts/no_examples.js";
import { confirmOverwriting, conflictText } from "../parts/overruling.js";
import { preview } from "../parts/pictures.js";
import { candidateList, evidence, outcome, segmentList } from "../parts/verdict.js";

const EXAMPLES = 4;

async function answer(view, file, labels) {
  const { api, params, collection } = view;
  const result = await api.ask("/classify", formOf(file), { split: params.split });
  async function choose(label, fields) {
    const { documents } = await api.upload(formOf(file, { label, ...fields }), () => {});
    const { conflicts } = documents[0];
    if (conflicts.length) {
      const overwriting = await confirmOverwriting(documents, conflictText(conflicts));
      return overwriting ? choose(label, overwriting) : false;
    }
    notify("good", `Stored as an example of “${label}”.`);
  }
  return h(
    ".comparison",
    panel("Your file", preview(api, file, result.rotation), h("p.quiet", h("bdi", file.name))),
    h(
      ".stack",
      panel(
        result.segments.length > 1 ? "The first document" : "Label",
        outcome(result, collection),
        candidateList(result),
        evidence(result),
      ),
      result.segments.length > 1
        ? panel("Documents in the stack", segmentList(result))
        : panel(
            "Keep it as an example",
            labelPicker(labels, { name: "Its label", button: "Keep", choose }),
          ),
    ),
    panel("Nearest examples", exampleCards(view, result.neighbours.slice(0, EXAMPLES))),
  );
}

export async function classify(view) {
  const { params } = view;
  const labels = await view.api.labels();
  const lead = "What a file would be sorted as, and why. It is not stored.";
  if (!labels.length) return [heading("Classify", lead), noExamples(view)];

  const file = keptFile(params.file);
  const ask = (token) => go(view.href("classify", { file: token, split: split.value }));
  const take = ([chosen]) => ask(keepFile(chosen.file));
  const split = select(SPLITS, params.split, { id: "split", onchange: () => ask(params.file) });
  onFiles(view.signal, take);
  return [
    heading(
      "Classify",
      lead,
      h(".inline", field("The file is", split)),
      file && chooser("button.primary", "Try another", take),
    ),
    file
      ? later("Classifying…", answer(view, file, labels))
      : dropZone(
          "Drop or paste a page",
          "You get its label, the runners-up and the nearest examples.",
          chooser("button.primary", "Choose a file", take),
        ),
  ];
}

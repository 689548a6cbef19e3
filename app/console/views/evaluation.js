import { fill, h } from "../core/dom.js";
import { count, number, percent } from "../core/format.js";
import { card } from "../parts/cards.js";
import { action } from "../parts/feedback.js";
import { labelName, sorting } from "../parts/labels.js";
import {
  callout,
  emptyState,
  figures,
  heading,
  later,
  panel,
  scroller,
  table,
  tag,
  ticked,
} from "../parts/layout.js";
import { noExamples } from "../parts/no_examples.js";
import { editDocument } from "../parts/overruling.js";

const MATRIX_LABELS = 20;
const TABLE_LABELS = 200;
const SUSPECTS = 24;

function matrix({ classes, confusions }) {
  const worst = confusions.flatMap(({ label, predicted }) => [label, predicted]);
  const tested = classes.filter((one) => one.tested).map((one) => one.label);
  const all = [...new Set([...worst, ...tested])];
  const labels = all.slice(0, MATRIX_LABELS).sort((a, b) => a.localeCompare(b));
  const figuresOf = new Map(classes.map((one) => [one.label, one]));
  const mistakes = Map.groupBy(confusions, (one) => one.label);

  function cell(label, predicted) {
    const { tested: total = 0, accuracy = 0 } = figuresOf.get(label) ?? {};
    const right = label === predicted;
    const found = right
      ? Math.round(total * accuracy)
      : mistakes.get(label)?.find((one) => one.predicted === predicted)?.count;
    if (!found) return h("td");
    const title = `${number(found)} of ${number(total)} “${label}” taken for “${predicted}”`;
    return h(
      right ? "td.right" : "td.wrong",
      { title, style: { "--share": found / total } },
      number(found),
    );
  }

  return panel(
    "Confusion matrix",
    h(
      "p.quiet",
      "A row is the label that you gave, and a column is Pagehound's best guess.",
      all.length > labels.length &&
        ` These are the ${labels.length} most confused of ${number(all.length)} labels.`,
    ),
    scroller(
      "Confusion matrix",
      h(
        "table.matrix",
        h(
          "thead",
          h(
            "tr",
            h("td"),
            labels.map((label) => h("th", { scope: "col" }, labelName(label))),
          ),
        ),
        h(
          "tbody",
          labels.map((label) =>
            h(
              "tr",
              h("th", { scope: "row" }, labelName(label)),
              labels.map((other) => cell(label, other)),
            ),
          ),
        ),
      ),
    ),
  );
}

function byLabel(view, classes) {
  const weakest = classes.toSorted((a, b) => (a.accuracy ?? 2) - (b.accuracy ?? 2));
  return panel(
    "By label",
    table(
      "Figures by label",
      ["Label", "Examples", "Right", "To review", "Precision"],
      weakest
        .slice(0, TABLE_LABELS)
        .map((one) => [
          h("a", { href: view.href("browse", { label: one.label }) }, labelName(one.label)),
          number(one.examples),
          percent(one.accuracy),
          percent(one.review_share),
          percent(one.precision),
        ]),
    ),
    classes.length > TABLE_LABELS &&
      h("p.quiet", `The weakest ${TABLE_LABELS} of ${number(classes.length)}.`),
  );
}

function suspect(view, { document_id: id, filename, label, predicted, confidence }) {
  const relabel = action(async () => {
    const { doc, saved } = await editDocument(view.api, { id, label }, { label: predicted });
    fill(verdict, saved ? [labelName(predicted), tag("good", "Relabelled")] : sorting(doc));
  });
  const verdict = h(
    ".suspicion",
    h("small.quiet", "Labelled"),
    labelName(label),
    h("small.quiet", `Looks like, ${percent(confidence)} sure`),
    labelName(predicted),
    h("button", { onclick: relabel }, "Relabel"),
  );
  return card(view, { id, filename, page: { number: 1 }, caption: verdict });
}

async function report(view) {
  const result = await view.api.get("/evaluation");
  if (!result.examples && !(await view.api.labels()).length) return noExamples(view);
  if (!result.tested) {
    return emptyState(
      "evaluation",
      "Too few examples to test",
      ticked(result.note ?? "Label at least two documents of each kind."),
      h("a.button", { href: view.href("browse") }, "Label more documents"),
    );
  }
  return [
    figures([
      [
        "Best guess right",
        percent(result.accuracy),
        `of ${count(result.tested, "example")} tested`,
      ],
      [
        "Sent to review",
        percent(result.review_share),
        `with ${percent(view.collection.min_confidence)} confidence needed`,
      ],
      ["Right when unattended", percent(result.automatic_accuracy), "of those that skip review"],
      ["By layout alone", percent(result.layout_share), "need no reading"],
    ]),
    result.note && callout("info", ticked(result.note)),
    h(".halves", matrix(result), byLabel(view, result.classes)),
    result.suspects.length > 0 &&
      panel(
        "These may be mislabelled",
        h(
          "ul.cards",
          result.suspects.slice(0, SUSPECTS).map((one) => suspect(view, one)),
        ),
      ),
  ];
}

export const evaluation = (view) => [
  heading("Evaluation", "What to expect, from classifying each of your examples by the others."),
  later("Testing the examples…", report(view)),
];

// A classification: the label, its runners-up and the evidence.

import { h } from "../core/dom.js";
import { pageRange, percent } from "../core/format.js";
import { labelName } from "./labels.js";
import { facts, tag } from "./layout.js";

export const CANDIDATES = 5;
const EVIDENCE = { layout: "Layout alone", "layout+text": "Layout and text" };

export const candidate = ({ label, confidence }) => [
  labelName(label),
  h("span.meter", { style: { "--share": confidence } }),
  h("span.share", percent(confidence)),
];

export const candidateList = ({ candidates }) =>
  h(
    "ol.candidates",
    candidates.slice(0, CANDIDATES).map((one) => h("li.candidate", candidate(one))),
  );

export const shownValue = (value) => (typeof value === "string" ? value : JSON.stringify(value));

export function metadataFacts(metadata) {
  const entries = Object.entries(metadata);
  const pair = ([key, value]) => [h("bdi", key), h("bdi", shownValue(value))];
  return entries.length > 0 && facts(entries.map(pair));
}

export const evidence = (result) =>
  facts([
    ["Evidence", EVIDENCE[result.evidence]],
    result.rotation > 0 && ["Scanned", `Turned by ${result.rotation}°`],
    ...Object.entries(result.suggested_metadata).map(([key, value]) => [
      `Suggested ${key}`,
      shownValue(value),
    ]),
  ]);

export function outcome({ label, confidence, candidates }, { min_confidence: needed }) {
  if (label) {
    return h(
      ".outcome",
      h("p.verdict", labelName(label)),
      tag("good", `${percent(confidence)} sure`),
    );
  }
  let why = "It is unlike every example.";
  if (!candidates.length) why = "It is blank, or there are no examples to compare it with.";
  else if (confidence < needed)
    why = `No label reaches the ${percent(needed)} that this collection asks for.`;
  return [
    h(".outcome", h("p.verdict", "No label"), tag("warn", "Needs a person")),
    h("p.quiet", why),
  ];
}

export const segmentList = ({ segments }) =>
  facts(
    segments.map((segment) => [
      pageRange(segment),
      h(
        ".row",
        segment.label ? labelName(segment.label) : "No label",
        h("small.quiet", percent(segment.confidence)),
      ),
    ]),
  );

// Renaming a label, or merging it into another.

import { note, refresh } from "../core/address.js";
import { fill, h, newId } from "../core/dom.js";
import { count } from "../core/format.js";
import { dialog } from "./feedback.js";
import { callout, field } from "./layout.js";

/** Equal for labels that the server takes for one. */
const caseless = (label) =>
  label.trim().replace(/\s+/g, " ").toUpperCase().toLowerCase().normalize();

const size = ({ labelled, predicted }) => count(labelled + predicted, "document");

function showOutcome(old, { label, merged, routes, unchanged_routes: left }, unfinished) {
  dialog(
    merged ? `Merged “${old}” into “${label}”` : `Renamed “${old}” to “${label}”`,
    [
      unfinished && callout("info", "Some documents still have the old name. They follow shortly."),
      h(
        "p",
        routes.length
          ? `These routes now take “${label}”: ${routes.join(", ")}.`
          : "No route was changed.",
      ),
      left.length > 0 &&
        callout(
          "warn",
          `These routes still name “${old}”, because “${label}” has routes of its own: ` +
            `${left.join(", ")}. Edit or delete them under Routes.`,
        ),
    ],
    { button: "Done", cancel: null },
  );
}

/** `old` is one of `labels`, which are as the API lists them. */
export function openRenaming({ api, href }, old, labels) {
  const known = h(
    "datalist",
    { id: newId() },
    labels.filter((one) => one !== old).map((one) => h("option", { value: one.label })),
  );
  const name = h("input", {
    required: true,
    value: old.label,
    list: known.id,
    autocomplete: "off",
    oninput: foretell,
  });
  const effect = h("div", { role: "status" });
  const target = () =>
    labels.find((one) => one.label !== old.label && caseless(one.label) === caseless(name.value));

  function foretell() {
    const other = target();
    name.form.querySelector("button.primary").textContent = other ? "Merge the labels" : "Rename";
    fill(
      effect,
      other &&
        callout(
          "warn",
          h("strong", "This is a merge. "),
          `“${other.label}” has ${size(other)} already. The two labels become one, ` +
            "and cannot be separated again.",
        ),
    );
  }

  async function submit() {
    const foretold = target();
    ({ labels } = await api.get("/labels"));
    foretell();
    if (target() && !foretold) {
      throw new Error("Someone has just created that label, so nothing was changed yet.");
    }
    const path = `/labels/${encodeURIComponent(old.label)}`;
    const outcome = await api.patch(path, { name: name.value });
    const unfinished = outcome.label !== old.label && (await api.labels()).includes(old.label);
    note(href("browse", { label: outcome.label }));
    refresh();
    showOutcome(old.label, outcome, unfinished);
  }

  dialog(
    `Rename or merge “${old.label}”`,
    [
      h("p", `This changes ${size(old)} and the routes that name the label. No route fires.`),
      field("New name", name, "Give the name of another label to merge the two."),
      known,
      effect,
    ],
    { button: "Rename", submit },
  );
  name.select();
}

// Showing what a document is sorted as, and choosing a label for it.

import { fill, h, newId } from "../core/dom.js";
import { percent, REVIEW_REASONS } from "../core/format.js";
import { action } from "./feedback.js";
import { icon } from "./icons.js";
import { tag } from "./layout.js";

const SUGGESTIONS = 6;

/** A label keeps its colour everywhere. */
function swatch(label) {
  let hash = 2166136261;
  for (const character of label) hash = Math.imul(hash ^ character.codePointAt(0), 16777619);
  const style = { "--hue": (hash >>> 8) % 360, "--lightness": 0.52 + 0.08 * (hash & 3) };
  return h("span.swatch", { style });
}

export const labelName = (label) =>
  h("span.label", swatch(label), h("bdi", { title: label }, label));

export function sorting(doc) {
  if (doc.status === "failed") return tag("bad", "Failed");
  if (doc.status !== "ready") return tag("info", "Processing");
  if (doc.parts.length === 1) return tag("neutral", "Rest of a stack");
  if (doc.parts.length) return tag("neutral", `Stack of ${doc.parts.length}`);
  const review = doc.review && tag("warn", REVIEW_REASONS[doc.review][0]);
  const { label, confidence } = doc.prediction ?? {};
  if (doc.label) {
    const given = { title: "Labelled by a person", role: "img", "aria-label": "by a person" };
    return [labelName(doc.label), review || h("span.given", given, icon("check"))];
  }
  if (label) return [labelName(label), review || h("small.quiet.sure", percent(confidence))];
  return review || tag("neutral", "Unsorted");
}

/** Known labels that hold the text, closest first, and then the text itself if it is new. */
function suggest(known, typed) {
  const wanted = typed.toLowerCase();
  const rank = (label) => (label === typed ? -2 : label.toLowerCase().indexOf(wanted));
  const found = known
    .filter((label) => label.toLowerCase().includes(wanted))
    .sort((a, b) => rank(a) - rank(b) || a.length - b.length)
    .slice(0, SUGGESTIONS);
  return known.includes(typed) ? found : [...found, typed];
}

/**
 * A combobox that finds a known label or creates one. Its `input` can be focused.
 * What was typed stays if `choose` throws or gives false.
 */
export function labelPicker(known, { name, button = "Label", choose }) {
  const list = h("ul.options", { id: newId(), role: "listbox", "aria-label": "Labels" });
  const submit = action(async (label) => {
    offer([]);
    input.value = label; // for a second try, if this one is refused
    if ((await choose(label)) === false) return;
    if (!known.includes(label)) known.push(label);
    input.value = "";
  });
  let options = [];
  let active = 0;

  function offer(labels, at = 0) {
    [options, active] = [labels, at];
    fill(
      list,
      options.map((label, place) =>
        h(
          "li",
          {
            id: `${list.id}-${place}`,
            role: "option",
            "aria-selected": String(place === active),
            onmousedown: (event) => event.preventDefault(), // keeps the focus, and so the list
            onclick: () => submit(label),
          },
          known.includes(label) ? labelName(label) : [icon("plus"), `Create “${label}”`],
        ),
      ),
    );
    list.hidden = !options.length;
    input.ariaExpanded = String(!list.hidden);
    input.setAttribute("aria-activedescendant", list.children[active]?.id ?? "");
  }

  function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") input.blur();
    if (!step) return;
    event.preventDefault();
    if (options.length) offer(options, (active + step + options.length) % options.length);
    else offer(typed() ? suggest(known, typed()) : known.slice(0, SUGGESTIONS));
  }

  function onsubmit(event) {
    event.preventDefault();
    const label = options[active] ?? typed();
    if (label) submit(label);
    else input.focus();
  }

  const typed = () => input.value.trim();
  const input = h("input", {
    role: "combobox",
    "aria-label": name,
    "aria-controls": list.id,
    "aria-autocomplete": "list",
    placeholder: name,
    autocomplete: "off",
    onkeydown,
    oninput: () => offer(typed() ? suggest(known, typed()) : []),
    onblur: () => offer([]),
  });
  offer([]);
  return Object.assign(h("form.picker", { onsubmit }, input, list, h("button", button)), { input });
}

// The pieces that every view is made of.

import { fill, h, newId } from "../core/dom.js";
import { icon } from "./icons.js";

export const heading = (title, lead, ...actions) =>
  h(".heading", h("div", h("h1", title), lead && h("p.quiet", lead)), h(".row", actions));

export const panel = (title, ...content) => h("section.panel", title && h("h2", title), content);

export const emptyState = (symbol, title, advice, ...actions) =>
  h(
    ".empty",
    h(".emblem", icon(symbol)),
    title instanceof Node ? title : h("h2", title),
    h("p.quiet", advice),
    h(".row", actions),
  );

/** `tone` is info, good, warn or bad. */
export const callout = (tone, ...content) =>
  h(`.callout.${tone}`, icon(tone === "good" ? "check" : "alert"), h("div", content));

export const tag = (tone, ...content) => h(`span.tag.${tone}`, content);

export const iconButton = (symbol, label, onclick, attributes) =>
  h(
    "button.plain",
    { type: "button", title: label, "aria-label": label, onclick, ...attributes },
    icon(symbol),
  );

/** The API puts names between backticks. */
export const ticked = (text) =>
  text.split("`").map((piece, at) => (at % 2 ? h("code", piece) : piece));

export const problemText = (error) => ticked(error.message);

/** Stands in for slow content, and then for its failure. */
export function later(message, promise) {
  const place = h(".stack", h("p.waiting", { role: "status" }, message));
  promise.then(
    (content) => fill(place, content),
    (error) => error.name === "AbortError" || fill(place, callout("bad", problemText(error))),
  );
  return place;
}

export function field(label, control, hint) {
  control.id ||= newId();
  const help = hint && h("small.quiet", { id: newId() }, hint);
  if (help) control.setAttribute("aria-describedby", help.id);
  const caption = h("label", { for: control.id }, label);
  if (control.type === "checkbox") return h(".field.ticked", control, caption, help);
  return h(".field", caption, control, help);
}

export const percentInput = (share, attributes) =>
  h("input", {
    type: "number",
    min: 0,
    max: 100,
    step: "any",
    value: share && Number((100 * share).toFixed(6)),
    ...attributes,
  });

/** `options` are [value, text]. */
export const select = (options, chosen, attributes = {}) =>
  h(
    "select",
    attributes,
    options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );

export const tabs = (label, links) =>
  h(
    "nav.tabs",
    { "aria-label": label },
    links.map(([text, href, current]) => h("a", { href, "aria-current": current && "true" }, text)),
  );

/** Scrolls sideways on a narrow screen, also by keyboard. */
export const scroller = (label, content) =>
  h(".scroller", { tabindex: 0, role: "group", "aria-label": label }, content);

export const table = (label, header, rows) =>
  scroller(
    label,
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          header.map((name) => h("th", { scope: "col" }, name)),
        ),
      ),
      h(
        "tbody",
        rows.map((cells) =>
          h(
            "tr",
            cells.map((cell) => h("td", cell)),
          ),
        ),
      ),
    ),
  );

export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.filter(Boolean).map(([name, value]) => [h("dt", name), h("dd", value)]),
  );

export const figures = (entries) =>
  h(
    "dl.figures",
    entries.map(([name, value, hint]) =>
      h("div", h("dt", name), h("dd.figure", value), hint && h("dd.quiet", hint)),
    ),
  );

/** Links through a list whose cursor is part of the address. */
export function pager(view, next, [first, onward] = ["Newest", "Older"]) {
  const to = (cursor) => ({ href: view.href(view.view, { ...view.params, cursor }) });
  if (!next && !view.params.cursor) return null;
  return h(
    "nav.row.centred",
    { "aria-label": "Pages of the list" },
    view.params.cursor && h("a.button", to(null), icon("left"), first),
    next && h("a.button", to(next), onward, icon("right")),
  );
}

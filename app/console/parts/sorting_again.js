// Documents that came before their examples are not classified again unless someone asks.

import { go } from "../core/address.js";
import { h } from "../core/dom.js";
import { action, notify } from "./feedback.js";
import { icon } from "./icons.js";

export function sortAgainButton(view, attributes) {
  const onclick = action(async () => {
    await view.api.post("/documents/retry");
    notify("good", "Sorting the rest by the examples that there are now.");
    go(view.href("browse"));
  });
  const title = "Classify again every document that has no label or no route";
  return h("button", { onclick, title, ...attributes }, icon("turn"), "Sort the rest");
}

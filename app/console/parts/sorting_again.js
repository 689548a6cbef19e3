// Documents that came before their examples are not classified again unless someone asks.

import { go } from "../core/address.js";
import { h } from "../core/dom.js";
import { action, notify } from "./feedback.js";
import { icon } from "./icons.js";

export function sortAgainButton(view, attributes, text = "Sort the rest") {
  const onclick = action(async () => {
    await view.api.post("/documents/retry");
    notify("good", "Trying the failed and the unsorted again, by the examples that there are now.");
    go(view.href("browse"));
  });
  const title = "Try again every document that failed, or that has no label or no route";
  return h("button", { onclick, title, ...attributes }, icon("turn"), text);
}

// What a view that needs examples shows until there are some.

import { h } from "../core/dom.js";
import { emptyState } from "./layout.js";

export const noExamples = (view) =>
  emptyState(
    "classify",
    "No examples yet",
    "Pagehound learns from documents that you label. One of each kind is enough to start.",
    h("a.button.primary", { href: view.href("upload") }, "Upload labelled files"),
    h("a.button", { href: view.href("groups") }, "Label look-alikes together"),
  );

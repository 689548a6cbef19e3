// The collection switcher and the list of views, with counts that stay current.

import { go, href, refresh } from "../core/address.js";
import { collectionApi, storedKey, storeKey } from "../core/api.js";
import { every, fill, h } from "../core/dom.js";
import { count, number } from "../core/format.js";
import { icon } from "./icons.js";
import { iconButton, select } from "./layout.js";

const SECTIONS = [
  ["Find", { browse: "Documents", search: "Search", upload: "Upload" }],
  ["Sort", { review: "Review", groups: "Groups", classify: "Classify", evaluation: "Evaluation" }],
  [
    "Automate",
    { routes: "Routes", deliveries: "Deliveries", changes: "Changes", settings: "Settings" },
  ],
];
const LISTED_UNDER = { document: "browse", similar: "browse" };
const COUNT_SECONDS = 3;

const root = document.documentElement;
const waiting = h("span.badge");
const working = h("p.working");

root.dataset.theme = localStorage.getItem("theme") ?? "";

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = next === system ? "" : next;
  localStorage.setItem("theme", root.dataset.theme);
}

function forgetKey() {
  storeKey(null);
  refresh();
}

export function showCounts({ review, pending }) {
  fill(waiting, review > 0 && number(review));
  fill(working, pending > 0 && `Processing ${count(pending, "document")}`);
}

function viewLinks({ name, view }) {
  const current = LISTED_UNDER[view] ?? view;
  const link = ([to, text]) =>
    h(
      "a",
      { href: href(name, to), "aria-current": to === current && "page" },
      icon(to),
      text,
      to === "review" && waiting,
    );
  return h(
    "nav",
    { "aria-label": "Views" },
    SECTIONS.map(([title, views]) => [h("p.section", title), Object.entries(views).map(link)]),
  );
}

function switcher({ name, view }, known) {
  const options = [...known.map((one) => [one.name, one.name]), ["", "All collections…"]];
  function onchange({ target: { value } }) {
    go(
      value
        ? href(value, LISTED_UNDER[view] ?? (name ? view : "browse"))
        : href(null, "collections"),
    );
  }
  return select(options, name ?? "", { "aria-label": "Collection", onchange });
}

/** `known` is null while the collections cannot be listed. */
export function showSidebar(address, known, signal) {
  const collection = known?.find((one) => one.name === address.name);
  const sidebar = fill(
    document.getElementById("sidebar"),
    h("button.skip", { onclick: () => document.querySelector("main").focus() }, "Skip to content"),
    h(
      "a.brand",
      { href: href(null, "collections"), "aria-label": "Pagehound: all collections" },
      h("img", { src: "console/hound.svg", alt: "" }),
      h("span", "Pagehound"),
    ),
    known?.length > 0 && switcher({ ...address, name: collection?.name }, known),
    collection && [viewLinks(address), working],
    h(
      ".tools",
      h("a", { href: "docs", target: "_blank" }, "API reference"),
      storedKey() && iconButton("key", "Forget the key", forgetKey),
      iconButton("theme", "Switch between light and dark", switchTheme),
    ),
  );
  if (!collection) return;
  const [list, here] = [sidebar.querySelector("nav"), sidebar.querySelector("[aria-current]")];
  if (here) list.scrollLeft = here.offsetLeft - (list.clientWidth - here.clientWidth) / 2;
  showCounts(collection.counts);
  const api = collectionApi(collection.name, signal);
  every(COUNT_SECONDS, signal, async () => showCounts((await api.get("")).counts));
}

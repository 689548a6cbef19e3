// Shows the view that the address names.
//
// A view is an async function that returns nodes. It is given the address (`name`, `params`),
// the `collection`, an `api` for that collection, and a `signal` that aborts when it is left.

import { currentAddress, go, href, onNavigation } from "./core/address.js";
import { collectionApi, listCollections } from "./core/api.js";
import { fill, h } from "./core/dom.js";
import { emptyState, problemText } from "./parts/layout.js";
import { showSidebar } from "./parts/sidebar.js";
import { browse } from "./views/browse.js";
import { changes } from "./views/changes.js";
import { classify } from "./views/classify.js";
import { collections } from "./views/collections.js";
import { deliveries } from "./views/deliveries.js";
import { documentView } from "./views/document.js";
import { evaluation } from "./views/evaluation.js";
import { groups } from "./views/groups.js";
import { askForKey } from "./views/key.js";
import { review } from "./views/review.js";
import { routes } from "./views/routes.js";
import { search } from "./views/search.js";
import { settings } from "./views/settings.js";
import { similar } from "./views/similar.js";
import { upload } from "./views/upload.js";

const VIEWS = new Map(
  Object.entries({
    browse,
    changes,
    classify,
    deliveries,
    document: documentView,
    evaluation,
    groups,
    review,
    routes,
    search,
    settings,
    similar,
    upload,
  }),
);

const main = document.querySelector("main");
let leaving = new AbortController();
let shown = null;

async function build(address, signal, known) {
  const { name, view } = address;
  if (!name) return collections(known);
  const api = collectionApi(name, signal);
  const collection = known.find((one) => one.name === name);
  if (!collection || !VIEWS.has(view)) {
    return emptyState(
      "search",
      h("h1", collection ? "Nothing is at this address" : `There is no collection “${name}”`),
      "It may have been deleted, or your key may not reach it.",
      h("a.button", { href: href(null, "collections") }, "See all collections"),
    );
  }
  localStorage.setItem("collection", name);
  return VIEWS.get(view)({
    ...address,
    collection,
    api,
    signal,
    href: (to, params) => href(name, to, params),
  });
}

function failure(error, unlisted) {
  if (error.status === 401 || (unlisted && error.status === 403)) return askForKey(error);
  return emptyState(
    "alert",
    h("h1", "This could not be shown"),
    problemText(error),
    h("button", { onclick: () => show() }, "Try again"),
  );
}

async function show(scroll = scrollY) {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const address = currentAddress();
  main.ariaBusy = "true";
  let known, content;
  try {
    known = await listCollections(signal);
    if (!address.name && !address.view && known.length) {
      const last = known.find((one) => one.name === localStorage.getItem("collection"));
      return go(href((last ?? known[0]).name, "browse"), { replace: true });
    }
    showSidebar(address, known, signal);
    content = await build(address, signal, known);
  } catch (error) {
    if (signal.aborted) return;
    if (!known) showSidebar(address, null, signal);
    content = failure(error, !known);
  }
  if (signal.aborted) return;
  const same = shown === `${address.name}/${address.view}`;
  const focused = same && main.contains(document.activeElement) && document.activeElement.id;
  fill(main, content);
  main.ariaBusy = "false";
  document.title = [main.querySelector("h1")?.textContent, address.name, "Pagehound"]
    .filter(Boolean)
    .join(" · ");
  const target =
    (focused && document.getElementById(focused)) || main.querySelector("[data-focus]");
  (target ?? main).focus({ preventScroll: true });
  scrollTo(0, scroll);
  shown = `${address.name}/${address.view}`;
}

// A file that is dropped where no view takes it would otherwise replace the console.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
}
onNavigation(show);
show();

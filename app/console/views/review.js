import { note, refresh } from "../core/address.js";
import { documentPath } from "../core/api.js";
import { fill, h, onKeys, pause } from "../core/dom.js";
import { count, isPending, REVIEW_REASONS } from "../core/format.js";
import { coverPage, documentLink, exampleCards, stackLink } from "../parts/cards.js";
import { deleteDocument } from "../parts/deleting.js";
import { action, notify } from "../parts/feedback.js";
import { labelName, labelPicker } from "../parts/labels.js";
import { callout, emptyState, heading, panel, ticked } from "../parts/layout.js";
import { noExamples } from "../parts/no_examples.js";
import { editDocument } from "../parts/overruling.js";
import { showCounts } from "../parts/sidebar.js";
import { sortAgainButton } from "../parts/sorting_again.js";
import { candidate, CANDIDATES } from "../parts/verdict.js";
import { pageViewer } from "../parts/viewer.js";

const BATCH = 25;
const EXAMPLES = 3;
const ASKING_SECONDS = 0.6;

const keyed = (selector, key, onclick, content, attributes) =>
  h(
    selector,
    { onclick, "aria-keyshortcuts": key, ...attributes },
    content,
    h("kbd", { "aria-hidden": "true" }, key),
  );

/** For a stranger there is none, or one careless key would send it off under a wild guess. */
function proposal({ status, label, review, prediction }) {
  const guess = review === "unlike_examples" ? prediction : prediction?.candidates[0];
  return status !== "failed" && (label ?? guess?.label);
}

/** The stored prediction knows nothing of later labels. It serves if a new one is slow to come. */
async function reconsidered(api, doc) {
  if (!doc || doc.label || doc.status !== "ready") return doc;
  const asked = api.get(`${documentPath(doc.id)}/classification`).catch(() => null);
  const prediction = await Promise.race([asked, pause(ASKING_SECONDS)]);
  return prediction ? { ...doc, prediction } : doc;
}

function reason(view, doc) {
  if (doc.status === "failed") return callout("bad", h("strong", "Failed. "), ticked(doc.error));
  if (isPending(doc)) return callout("info", "It is being processed again.");
  if (!doc.review) return callout("good", "This one is settled. You can still change its label.");
  if (doc.prediction?.label && ["unsure", "unlike_examples"].includes(doc.review)) {
    return callout("good", h("strong", "Recognised. "), "Later examples show what it is.");
  }
  const [title, explanation] = REVIEW_REASONS[doc.review];
  const adding =
    doc.review === "no_route" &&
    h(
      "a",
      { href: view.href("routes", { add: doc.label ?? doc.prediction?.label ?? "*" }) },
      "Add a route",
    );
  return callout("warn", h("strong", `${title}. `), explanation, " ", adding);
}

function finished(view, labels, left) {
  if (left) {
    return emptyState(
      "review",
      "That is the end of the queue",
      `${count(left, "document")} still ${left === 1 ? "waits" : "wait"}: skipped, new, failed again, or taken by no route.`,
      h("button.primary", { onclick: refresh }, "Start again"),
    );
  }
  if (!labels.length) return noExamples(view);
  return emptyState(
    "check",
    "Nothing to review",
    "Documents wait here when Pagehound is unsure of them, they fail, or no route takes them.",
    h("a.button", { href: view.href("upload") }, "Upload more"),
  );
}

export async function review(view) {
  const { api, params, signal } = view;
  const batch = (cursor) =>
    api.get("/documents", { review: true, order: "oldest", limit: BATCH, cursor });
  const [labels, first, named] = await Promise.all([
    api.labels(),
    batch(),
    api.documents(params.id ? [params.id] : []),
  ]);
  // Documents stay in this list once settled, so that a slip can be gone back to.
  const queue = first.documents;
  const shared = named.get(params.id);
  if (shared?.review && !queue.some((doc) => doc.id === shared.id)) queue.unshift(shared);
  let cursor = first.next_cursor;
  let left = first.total;
  let at = Math.max(
    queue.findIndex((doc) => doc.id === params.id),
    0,
  );
  let shortcuts = new AbortController();
  const [lead, place] = [h("span", { role: "status" }), h(".stack")];

  async function move(step) {
    if (at + step >= queue.length && cursor) {
      const more = await batch(cursor);
      queue.push(...more.documents.filter((doc) => doc.id !== shared?.id));
      cursor = more.next_cursor;
    }
    at = Math.min(Math.max(at + step, 0), queue.length);
    const doc = await reconsidered(api, queue[at]);
    if (signal.aborted) return;
    draw(doc);
    document.querySelector("main").focus({ preventScroll: true });
    scrollTo(0, 0);
  }

  async function settle(changes) {
    const { doc, saved } = await editDocument(api, queue[at], changes);
    queue[at] = doc;
    if (!saved) return advance(0);
    if (changes.label && !labels.includes(doc.label)) labels.push(doc.label);
    if (doc.review)
      notify("warn", `Labelled “${doc.label}”, but no route takes it, so it stays in review.`);
    else notify("good", changes.label ? `Labelled “${doc.label}”.` : "Dismissed from review.");
    await advance(1);
  }

  async function advance(steps) {
    const { counts } = await api.get("");
    left = counts.review;
    showCounts(counts);
    await move(steps);
  }

  // One step at a time, so that a key never lands on a document that has not been shown.
  const step = action((task) => task());
  const label = (name) => step(() => settle({ label: name }));
  const dismiss = () => step(() => settle({ review: null }));
  const retry = () =>
    step(async () => {
      const path = documentPath(queue[at].id);
      await api.post(`${path}/retry`);
      queue[at] = await api.get(path);
      notify("good", "Trying it again. If it fails once more, it comes back to review.");
      await advance(1);
    });
  const remove = () =>
    deleteDocument(api, queue[at], () => {
      queue.splice(at, 1);
      return advance(0);
    });
  const skip = () => step(() => move(1));
  const back = () => step(() => move(-1));

  function draw(doc) {
    shortcuts.abort();
    shortcuts = new AbortController();
    const listen = (keys) =>
      onKeys(AbortSignal.any([signal, shortcuts.signal]), { b: back, ...keys });
    note(view.href("review", { id: doc?.id }));
    fill(lead, left ? `${count(left, "document")} waiting` : "All done.");
    if (!doc) {
      listen({});
      return fill(place, finished(view, labels, left));
    }
    const viewer = pageViewer(api, doc, { first: coverPage(doc)?.number });
    const picker = labelPicker([...labels], { name: "Another or a new label", choose: label });
    const candidates = doc.prediction?.candidates.slice(0, CANDIDATES) ?? [];
    const neighbours = doc.prediction?.neighbours.slice(0, EXAMPLES) ?? [];
    const type = () => picker.input.focus();
    const accept = () => (proposal(doc) ? label(proposal(doc)) : type());
    const failed = doc.status === "failed";
    listen({
      ...viewer.keys,
      ...(failed && { r: retry }),
      a: accept,
      Enter: accept,
      l: type,
      s: skip,
      d: dismiss,
      ...Object.fromEntries(candidates.map((one, rank) => [rank + 1, () => label(one.label)])),
    });
    picker.input.after(h("kbd", { "aria-hidden": "true" }, "L"));
    fill(
      place,
      h(
        ".with-side.reading",
        viewer.element,
        h(
          ".stack",
          panel(
            documentLink(view, doc),
            reason(view, doc),
            doc.parent_id && h("p.quiet", stackLink(view, doc), " if the cut is wrong."),
            proposal(doc) &&
              keyed("button.primary.accept", "A", accept, ["Accept ", labelName(proposal(doc))]),
            candidates.length > 0 &&
              h(
                ".candidates",
                candidates.map((one, rank) =>
                  keyed("button.candidate", rank + 1, () => label(one.label), candidate(one)),
                ),
              ),
            failed
              ? h(
                  ".row.spread",
                  keyed("button.primary", "R", retry, "Retry"),
                  h("button.danger", { onclick: remove }, "Delete"),
                )
              : picker,
            h(
              ".row.spread",
              keyed("button", "B", back, "Back", { disabled: at === 0 }),
              keyed("button", "S", skip, "Skip"),
              keyed("button", "D", dismiss, "Dismiss", { title: "End its review without a label" }),
            ),
          ),
          neighbours.length > 0 && panel("Nearest examples", exampleCards(view, neighbours, 160)),
        ),
      ),
    );
  }

  const opening = await reconsidered(api, queue[at]);
  if (!signal.aborted) draw(opening);
  return [heading("Review", lead, left > 0 && sortAgainButton(view)), place];
}

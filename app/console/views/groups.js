import { refresh } from "../core/address.js";
import { fill, h } from "../core/dom.js";
import { editDocuments, Outdated } from "../core/editing.js";
import { count, documentCount, number } from "../core/format.js";
import { card } from "../parts/cards.js";
import { labelName, labelPicker } from "../parts/labels.js";
import { callout, emptyState, heading, later, pager } from "../parts/layout.js";
import { sortAgainButton } from "../parts/sorting_again.js";

const TYPICAL = 3;
const ODDEST = 3;

function group(view, labels, { members }) {
  const leftOut = new Set();
  const [title, cards, notice] = [h("h2"), h("ul.cards.small"), h(".fault", { role: "alert" })];
  const seen = new Map(members.map(({ document_id: id, etag }) => [id, { id, etag, label: null }]));
  const ids = () => members.map((member) => member.document_id).filter((id) => !leftOut.has(id));
  const retitle = () =>
    fill(
      title,
      count(ids().length, "look-alike"),
      leftOut.size > 0 && `, ${number(leftOut.size)} left out`,
    );

  function member({ document_id: id, filename, page }) {
    function onchange() {
      if (!leftOut.delete(id)) leftOut.add(id);
      retitle();
    }
    const corner = h("input", {
      type: "checkbox",
      checked: !leftOut.has(id),
      "aria-label": `Include ${filename}`,
      onchange,
    });
    const { label } = seen.get(id);
    const caption = label && labelName(label);
    return card(view, { id, filename, page: { number: page }, caption, corner });
  }

  function showTheirs({ changed, current, message }) {
    for (const [id, doc] of current) seen.set(id, doc);
    for (const id of changed) {
      if (current.has(id)) leftOut.add(id);
      else members = members.filter((one) => one.document_id !== id);
    }
    retitle();
    showAll();
    const advice = "What they changed is left out now, so you can label the rest.";
    fill(notice, callout("warn", `${message} ${advice}`));
  }

  async function choose(label) {
    if (!ids().length) throw new Error("Tick at least one document.");
    const chosen = ids().map((id) => seen.get(id));
    const documents = await editDocuments(view.api, chosen, { label }).catch((error) => {
      if (!(error instanceof Outdated)) throw error;
      showTheirs(error);
    });
    if (!documents) return false;
    const unrouted = documents.filter((doc) => doc.review).length;
    const all = [...element.parentNode.querySelectorAll(".group")];
    element.replaceWith(
      h(
        "div",
        { role: "status" },
        callout(
          "good",
          `Labelled ${documentCount(documents)} `,
          h("a", { href: view.href("browse", { label }) }, h("bdi", label)),
          ".",
          unrouted > 0 && ` No route takes ${number(unrouted)} of them, so they wait in review.`,
        ),
      ),
    );
    all[all.indexOf(element) + 1]?.querySelector("[role=combobox]").focus();
  }

  function showAll() {
    fill(cards, members.map(member));
    if (folded) folded.remove();
  }

  const isLong = members.length > TYPICAL + ODDEST;
  const folded =
    isLong &&
    h(
      ".row",
      h("button", { onclick: showAll }, `Show all ${number(members.length)}`),
      h("small.quiet", `These are the ${TYPICAL} most typical and the ${ODDEST} least.`),
    );
  fill(
    cards,
    (isLong ? [...members.slice(0, TYPICAL), ...members.slice(-ODDEST)] : members).map(member),
  );
  const element = h(
    "section.panel.group",
    h(
      ".heading",
      retitle(),
      labelPicker(labels, { name: "Label for this group", button: "Label them", choose }),
    ),
    notice,
    cards,
    folded,
  );
  return element;
}

async function suggestions(view) {
  const { api, params } = view;
  const [labels, found] = await Promise.all([
    api.labels(),
    api.get("/groups", { cursor: params.cursor }),
  ]);
  const older = pager(view, found.next_cursor, ["Newest", "Look among older ones"]);
  const unsorted = { href: view.href("browse", { show: "unsorted" }) };
  if (!found.unsorted) {
    return emptyState(
      "groups",
      "Nothing is unsorted",
      "Upload a pile without labels, and its look-alikes are gathered here.",
      h("a.button", { href: view.href("upload") }, "Upload"),
    );
  }
  const scope =
    `${found.examined < found.unsorted ? `${number(found.examined)} of ` : ""}` +
    count(found.unsorted, "unsorted document");
  if (!found.groups.length) {
    return [
      emptyState(
        "groups",
        "No groups found",
        `Among ${scope}, no three look alike.`,
        h("a.button", unsorted, "Label them one by one"),
      ),
      older,
    ];
  }
  return [
    h(
      "p.quiet",
      `${count(found.groups.length, "group")} among `,
      h("a", unsorted, scope),
      ". Untick what does not belong.",
    ),
    found.groups.map((one) => group(view, labels, one)),
    older,
  ];
}

export const groups = (view) => [
  heading(
    "Groups",
    "Label look-alikes in one step, then have the rest sorted by them.",
    h("button", { onclick: refresh }, "Look again"),
    sortAgainButton(view),
  ),
  later("Looking for look-alikes…", suggestions(view)),
];

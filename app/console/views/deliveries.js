import { every, fill, h } from "../core/dom.js";
import { count, moment } from "../core/format.js";
import { deletedLink, documentLink } from "../parts/cards.js";
import { action, notify } from "../parts/feedback.js";
import { emptyState, heading, pager, panel, table, tabs, tag } from "../parts/layout.js";

const ROWS = 50;
const WATCH_SECONDS = 2;
const STATUSES = new Map([
  ["pending", ["warn", "Pending"]],
  ["delivered", ["good", "Delivered"]],
  ["failed", ["bad", "Failed"]],
  ["cancelled", ["neutral", "Cancelled"]],
]);

const answer = ({ status_code, error }) =>
  error ?? (status_code ? `Answered ${status_code}` : "Written");

function attempts({ attempts: all, next_try, stream, status }) {
  if (!all.length && status === "cancelled") return "Never sent";
  if (!all.length) return stream ? `Written to the stream ${stream}` : "Not tried yet";
  return h(
    "details",
    h("summary", `${count(all.length, "attempt")}: ${answer(all.at(-1))}`),
    h(
      "ol.quiet",
      all.map((one) =>
        h("li", `${moment(one.at)}: ${answer(one)}, in ${Math.round(1000 * one.seconds)} ms`),
      ),
    ),
    next_try && h("p.quiet", `Next try: ${moment(next_try)}`),
  );
}

export async function deliveries(view) {
  const { api, params, signal } = view;
  const place = h(".stack.deliveries");
  let drawn;

  function row(delivery, docs) {
    const doc = docs.get(delivery.document_id);
    const replay = action(async () => {
      await api.post(`/deliveries/${delivery.id}/replay`);
      notify("good", "Sending it again, under the same id.");
      await load();
    });
    const withdrawal = delivery.type === "document.withdrawn";
    // A receiver that missed a withdrawal must still be told.
    const replayable = !delivery.erased && (withdrawal ? delivery.status === "failed" : doc);
    const held = delivery.status === "pending" && !delivery.next_try;
    return [
      [
        tag(...STATUSES.get(delivery.status)),
        held && h("div", h("a", { href: view.href("routes") }, "Route disabled")),
      ],
      [
        h(".unbroken", doc ? documentLink(view, doc) : deletedLink(view, delivery.document_id)),
        h("small.quiet.unbroken", moment(delivery.created_at)),
      ],
      delivery.route,
      [h(".unbroken", delivery.type), h("small.quiet", delivery.id)],
      attempts(delivery),
      replayable
        ? h("button", { onclick: replay }, "Replay")
        : h("small.quiet", withdrawal ? "Withdraws the document" : "Content erased"),
    ];
  }

  async function load() {
    const found = await api.get("/deliveries", {
      status: params.status,
      cursor: params.cursor,
      limit: ROWS,
    });
    if (JSON.stringify(found) === drawn) return;
    const docs = await api.documents(found.deliveries.map((one) => one.document_id));
    drawn = JSON.stringify(found);
    fill(
      place,
      found.deliveries.length
        ? panel(
            null,
            table(
              "Deliveries",
              ["Status", "Document", "Route", "Event", "Attempts", "Action"],
              found.deliveries.map((one) => row(one, docs)),
            ),
          )
        : emptyState(
            "deliveries",
            `No ${params.status ?? ""} deliveries`,
            "One is logged here whenever a route takes a document.",
            h("a.button", { href: view.href("routes") }, "See the routes"),
          ),
      pager(view, found.next_cursor),
    );
  }

  await load();
  every(WATCH_SECONDS, signal, async () => place.querySelector("details[open]") || load());
  const tab = (text, status) => [
    text,
    view.href("deliveries", { status }),
    params.status === status,
  ];
  return [
    heading(
      "Deliveries",
      "Every event that a route has sent, newest first.",
      tabs("Status", [tab("All"), ...[...STATUSES].map(([status, [, text]]) => tab(text, status))]),
    ),
    place,
  ];
}

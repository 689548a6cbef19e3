import { unlessGone } from "../core/api.js";
import { every, fill, h } from "../core/dom.js";
import { changeFeed } from "../core/feed.js";
import { moment } from "../core/format.js";
import { deletedLink, documentLink } from "../parts/cards.js";
import { actorName, readHistory, whatHappened } from "../parts/history.js";
import { emptyState, heading, later, panel, table } from "../parts/layout.js";

const WATCH_SECONDS = 2;

async function recent(view) {
  const { api, collection, signal } = view;
  const catchUp = changeFeed(api, collection);
  const place = h(".stack.changes");
  let entries = new Map(); // from a change, as JSON, to the last entry of its document's history
  let drawn;

  async function described(change) {
    const key = JSON.stringify(change);
    const id = change.document_id;
    if (entries.has(key)) return [key, entries.get(key)];
    const history = await readHistory(api, id).catch(unlessGone);
    return [key, { id, ...history?.at(-1) }];
  }

  async function load() {
    const changes = await catchUp();
    if (JSON.stringify(changes) === drawn) return;
    entries = new Map(await Promise.all(changes.toReversed().map(described)));
    const docs = await api.documents(changes.map((change) => change.document_id));
    drawn = JSON.stringify(changes);
    const rows = [...entries.values()]
      .filter((entry) => entry.action)
      .sort((a, b) => new Date(b.at) - new Date(a.at))
      .map((entry) => [
        [
          h(
            ".unbroken",
            docs.has(entry.id)
              ? documentLink(view, docs.get(entry.id))
              : deletedLink(view, entry.id),
          ),
          h("small.quiet.unbroken", moment(entry.at)),
        ],
        whatHappened(entry),
        actorName(entry),
      ]);
    fill(
      place,
      rows.length
        ? panel(null, table("Changes", ["Document", "Last change", "By"], rows))
        : emptyState(
            "changes",
            "No changes yet",
            "Documents appear here as they are added, changed and deleted.",
            h("a.button", { href: view.href("upload") }, "Upload"),
          ),
    );
  }

  await load();
  every(WATCH_SECONDS, signal, load);
  return place;
}

export const changes = (view) => [
  heading("Changes", "The documents that changed lately, newest first. The list stays current."),
  later("Reading the changes…", recent(view)),
];

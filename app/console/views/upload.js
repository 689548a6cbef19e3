import { fill, h } from "../core/dom.js";
import { count, number, percent, SPLITS } from "../core/format.js";
import { uploadsOf } from "../core/uploads.js";
import { chooser, dropZone, onFiles } from "../parts/dropping.js";
import { action } from "../parts/feedback.js";
import { sorting } from "../parts/labels.js";
import { field, heading, panel, problemText, select, tag } from "../parts/layout.js";
import { confirmOverwriting, conflictText } from "../parts/overruling.js";

const ROWS = 100;
const REDRAW_MILLISECONDS = 200;
const SENT_SHARE = 0.3; // of a file's way to ready

function status({ state, progress, doc, conflicts }) {
  if (state === "waiting") return tag("neutral", "Waiting");
  if (state === "sending") return tag("info", `Sending ${percent(progress)}`);
  if (state === "processing") return tag("info", `Processing ${percent(progress)}`);
  if (state === "failed") return tag("bad", "Failed");
  if (conflicts.length) return [sorting(doc), tag("warn", "Conflict")];
  return [
    sorting(doc),
    state === "duplicate" ? tag("neutral", "Already there") : tag("good", "Ready"),
  ];
}

function done({ state, progress }) {
  const under = {
    waiting: 0,
    sending: SENT_SHARE * progress,
    processing: SENT_SHARE + (1 - SENT_SHARE) * progress,
  };
  return under[state] ?? 1;
}

/** The frame stays and only what changed is redrawn, so that buttons and links keep the focus. */
function progressPanel(view, queue) {
  const [title, list, rest] = [h("h2", { "aria-live": "polite" }), h("ul.files"), h("p.quiet")];
  const bar = h("progress", { "aria-label": "Progress of all files" });
  const retry = h("button", { onclick: () => queue.retry() }, "Retry the failed");
  const overwrite = action(async (items, explanation) => {
    const docs = new Map(items.map(({ doc }) => [doc.id, doc]));
    const fields = await confirmOverwriting([...docs.values()], explanation);
    if (fields) queue.sendAgain(items, fields);
  });
  const overwriteAll = h(
    "button",
    { onclick: () => overwrite(queue.conflicting(), "They get the labels that you sent.") },
    "Overwrite all",
  );
  const clear = h("button", { onclick: () => queue.clear() });
  const onward = h("a.button.primary", { href: view.href("browse") }, "See the documents");
  const element = panel(
    null,
    h(".heading", title, h(".row", retry, overwriteAll, clear, onward)),
    bar,
    list,
    rest,
  );
  const rows = new WeakMap();

  function conflict(item) {
    const text = conflictText(item.conflicts);
    const onclick = () => overwrite([item], text);
    const button = h("button", { onclick, "aria-label": `Overwrite ${item.path}` }, "Overwrite");
    return h("p.row", h("span", text), button);
  }

  function row(item) {
    const look = `${item.state} ${item.progress} ${item.conflicts?.length}`;
    if (rows.get(item)?.look !== look) {
      const name = h("bdi", item.path);
      rows.set(item, {
        look,
        element: h(
          "li",
          item.doc?.id ? h("a", { href: view.href("document", { id: item.doc.id }) }, name) : name,
          h(".row", status(item)),
          item.state === "failed" && h("p.error", problemText(item.error)),
          item.state === "duplicate" && item.conflicts.length > 0 && conflict(item),
        ),
      });
    }
    return rows.get(item).element;
  }

  function draw() {
    const { items, passedOver } = queue;
    const [failed, active, waiting, ready] = [
      ["failed"],
      ["sending", "processing"],
      ["waiting"],
      ["ready", "duplicate"],
    ].map((states) => queue.in(...states));
    const conflicting = queue.conflicting();
    const troubled = [...failed, ...conflicting];
    const shown = [
      ...new Set([...troubled, ...active.slice(0, ROWS), ...ready.slice(-ROWS), ...waiting]),
    ].slice(0, Math.max(ROWS, Math.min(troubled.length, 10 * ROWS)));
    const wasHidden = element.hidden;
    element.hidden = !items.length && !passedOver;
    if (wasHidden) requestAnimationFrame(() => title.scrollIntoView({ block: "nearest" }));
    retry.hidden = !failed.length;
    overwriteAll.hidden = conflicting.length < 2;
    onward.hidden = !ready.length;
    bar.value = items.reduce((sum, item) => sum + done(item), 0) / (items.length || 1);
    clear.textContent = waiting.length ? "Stop" : "Clear";
    title.textContent =
      `${number(ready.length)} of ${count(items.length, "file")} ready` +
      (failed.length ? `, ${number(failed.length)} failed` : "") +
      (conflicting.length ? `, ${count(conflicting.length, "conflict")}` : "");
    const wanted = shown.map(row);
    if (
      wanted.length !== list.children.length ||
      wanted.some((one, at) => one !== list.children[at])
    )
      fill(list, wanted);
    fill(
      rest,
      items.length > shown.length &&
        `${count(items.length - shown.length, "more file")} not listed. `,
      passedOver > 0 && `Passed over ${count(passedOver, "hidden or temporary file")}.`,
    );
  }

  let timer = null;
  queue.addEventListener(
    "change",
    () => {
      timer ??= setTimeout(() => {
        timer = null;
        draw();
      }, REDRAW_MILLISECONDS);
    },
    { signal: view.signal },
  );
  draw();
  return element;
}

export async function upload(view) {
  const queue = uploadsOf(view.collection);
  const known = h(
    "datalist",
    { id: "labels" },
    (await view.api.labels()).map((value) => h("option", { value })),
  );
  const label = h("input", {
    list: known.id,
    placeholder: "None: sort them for me",
    autocomplete: "off",
  });
  const fromFolder = h("input", { type: "checkbox" });
  const split = select([...SPLITS, ["word", "An image of one word"]], "none");

  function take(files) {
    const shape = split.value === "word" ? { kind: "word" } : { split: split.value };
    queue.add(files, { label: label.value.trim(), fromFolder: fromFolder.checked, ...shape });
  }

  onFiles(view.signal, take);
  return [
    heading(
      "Upload",
      "Files with a label become examples. The others are sorted by those examples.",
    ),
    h(
      ".with-side",
      dropZone(
        "Drop files or folders here",
        "PDF, TIFF, PNG, JPEG and most other images",
        chooser("button.primary", "Choose files", take, { multiple: true }),
        chooser("button", "Choose a folder", take, { webkitdirectory: true }),
      ),
      panel(
        "Before you drop",
        field("Label", label),
        known,
        field("Label by folder name", fromFolder, "invoices/scan.pdf gets the label “invoices”."),
        field("Each file is", split),
      ),
    ),
    progressPanel(view, queue),
  ];
}

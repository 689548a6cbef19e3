// The queue of files on their way into a collection. It goes on while other views are shown.

import { collectionApi, formOf } from "./api.js";
import { pause } from "./dom.js";

const SENDERS = 2;
const BATCH_FILES = 16;
const BATCH_BYTES = 16e6;
const WATCHED = 100; // documents asked about in one request
const BUSY_SECONDS = 5;
// The names of files and folders that app/cli/walk.py passes over too.
const CLUTTER = [
  /^(\.|~\$)/,
  /(~|\.(tmp|part|partial|filepart|crdownload|lnk|lock)|:zone\.identifier)$/i,
  /^((eh)?thumbs\.db|desktop\.ini|icon\r|__macosx|@eadir|#recycle|\$recycle\.bin)$/i,
  /^(system volume information|lost\+found)$/i,
];
const isClutter = (path) => path.split("/").some((name) => CLUTTER.some((one) => one.test(name)));

/** An item's `state` goes from waiting by sending and processing to ready, duplicate or failed. */
class Queue extends EventTarget {
  items = [];
  passedOver = 0;
  senders = 0;
  #watching = false;

  constructor(name) {
    super();
    this.api = collectionApi(name);
  }

  add(files, { label = "", fromFolder = false, split = "none", kind = "page" } = {}) {
    const wanted = files.filter(({ path }) => !isClutter(path));
    this.passedOver += files.length - wanted.length;
    const folderOf = classFolders(wanted.map(({ path }) => path));
    const items = wanted.map(({ file, path }) => {
      const fields = { label: (fromFolder && folderOf(path)) || label, split, kind };
      return { file, path, fields, state: "waiting", progress: 0 };
    });
    // Examples go first, so that the others are sorted by them.
    this.items = this.items.concat(items.sort((a, b) => !a.fields.label - !b.fields.label));
    this.#start();
  }

  in = (...states) => this.items.filter((item) => states.includes(item.state));

  retry = () => this.sendAgain(this.in("failed"));

  /** The files that were stored already, with values other than those that were sent. */
  conflicting = () => this.in("duplicate").filter((item) => item.conflicts.length);

  sendAgain(items, fields) {
    for (const item of items) {
      Object.assign(item, { fields: { ...item.fields, ...fields }, state: "waiting", progress: 0 });
    }
    this.#start();
  }

  /** Drops what is finished or not yet sent. */
  clear() {
    this.items = this.in("sending", "processing");
    this.passedOver = 0;
    this.#changed();
  }

  #changed = () => this.dispatchEvent(new Event("change"));

  #start() {
    for (let free = SENDERS - this.senders; free > 0; free--) this.#sendAll();
    this.#changed();
  }

  #nextBatch() {
    const batch = [];
    let bytes = 0;
    for (const item of this.items) {
      if (item.state !== "waiting") continue;
      bytes += item.file.size;
      const alike = JSON.stringify(item.fields) === JSON.stringify((batch[0] ?? item).fields);
      if (batch.length && (!alike || batch.length === BATCH_FILES || bytes > BATCH_BYTES)) break;
      item.state = "sending";
      batch.push(item);
    }
    return batch;
  }

  async #sendAll() {
    this.senders++;
    for (let batch; (batch = this.#nextBatch()).length; this.#changed()) await this.#send(batch);
    this.senders--;
  }

  async #send(batch) {
    const update = (changes) => batch.forEach((item) => Object.assign(item, changes));
    const form = formOf(null, batch[0].fields);
    for (const { file, path } of batch) form.append("file", file, path);
    try {
      const { documents } = await this.api.upload(form, (progress) => {
        update({ progress });
        this.#changed();
      });
      batch.forEach((item, at) => {
        item.duplicate = documents[at].duplicate;
        item.conflicts = documents[at].conflicts;
        record(item, documents[at]);
      });
      this.#watch();
    } catch (error) {
      if (![429, 503].includes(error.status)) return update({ state: "failed", error });
      await pause(BUSY_SECONDS);
      update({ state: "waiting", progress: 0 });
    }
  }

  async #watch() {
    if (this.#watching) return;
    this.#watching = true;
    for (let items; (items = this.in("processing").slice(0, WATCHED)).length; this.#changed()) {
      await pause(0.5);
      const found = await this.api.documents(items.map((item) => item.doc.id)).catch(
        // The collection's deletion ends the wait, and an outage only prolongs it.
        (error) => (error.status === 404 ? new Map() : pause(BUSY_SECONDS)),
      );
      if (!found) continue;
      for (const item of items) {
        record(item, found.get(item.doc.id) ?? { status: "failed", error: "It was deleted." });
      }
    }
    this.#watching = false;
  }
}

/** Gives a path's folder, unless that is a dropped one which holds the classes' folders. */
function classFolders(paths) {
  const split = paths.map((path) => path.split("/"));
  const tops = new Set(split.filter((names) => names.length > 2).map(([top]) => top));
  return (path) => {
    const names = path.split("/");
    return names.length === 2 && tops.has(names[0]) ? null : names.at(-2);
  };
}

function record(item, doc) {
  const done = { ready: item.duplicate ? "duplicate" : "ready", failed: "failed" };
  const error = doc.error && new Error(doc.error);
  Object.assign(item, {
    doc,
    error,
    progress: doc.progress,
    state: done[doc.status] ?? "processing",
  });
}

const queues = new Map();

export function uploadsOf({ name, created_at }) {
  const key = `${name} ${created_at}`;
  if (!queues.has(key)) queues.set(key, new Queue(name));
  return queues.get(key);
}

addEventListener("beforeunload", (event) => {
  if ([...queues.values()].some((queue) => queue.senders)) event.preventDefault();
});

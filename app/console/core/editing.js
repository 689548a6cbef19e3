// Changing documents, unless a person has decided otherwise since they were shown.

const TRIES = 3;

/** `changed` holds the ids at fault, and `current` maps ids to the documents that are left. */
export class Outdated extends Error {
  constructor(changed, current) {
    const which = changed.length === 1 ? "a document" : `${changed.length} documents`;
    super(`Someone else changed or deleted ${which} meanwhile, so nothing was saved.`);
    Object.assign(this, { changed, current });
  }
}

/** What `changes` would overrule. An etag also changes with a new prediction, which is no loss. */
function decisions(doc, changes) {
  const values = Object.keys(changes.metadata ?? {}).map((key) => doc.metadata[key]);
  const parts = (doc.parts ?? []).map((part) => [part.id, decisions(part, changes)]);
  return JSON.stringify([doc.label, values, parts]);
}

async function readAgain(api, seen, changes) {
  const current = await api.documents(seen.map((doc) => doc.id));
  const holds = (doc) =>
    current.has(doc.id) && decisions(current.get(doc.id), changes) === decisions(doc, changes);
  const changed = seen.filter((doc) => !holds(doc)).map((doc) => doc.id);
  if (changed.length) throw new Outdated(changed, current);
  return [...current.values()];
}

/** Each of `seen` has at least the `id` and `label` that were shown. Returns the documents. */
export async function editDocuments(api, seen, changes) {
  let docs = seen.every((doc) => doc.etag) ? seen : await readAgain(api, seen, changes);
  for (let tries = 1; ; tries++) {
    const if_match = Object.fromEntries(docs.map((doc) => [doc.id, doc.etag]));
    try {
      const ids = Object.keys(if_match);
      return (await api.patch("/documents", { ...changes, ids, if_match })).documents;
    } catch (error) {
      if (![404, 412].includes(error.status) || tries === TRIES) throw error;
    }
    docs = await readAgain(api, seen, changes);
  }
}

// Follows a collection's change feed, and remembers on this device where it got to.

const KEPT = 30;
const CHANGES_A_REQUEST = 1000;

export function changeFeed(api, { name, created_at }) {
  const key = `changes ${name}`;
  const start = { created_at, cursor: null, latest: [] };
  const stored = JSON.parse(localStorage.getItem(key));
  let state = stored?.created_at === created_at ? stored : start;

  /** The last change of each document that changed lately, oldest first. */
  return async function catchUp() {
    for (;;) {
      let page;
      try {
        page = await api.get("/changes", { cursor: state.cursor, limit: CHANGES_A_REQUEST });
      } catch (error) {
        if (error.status !== 410 || !state.cursor) throw error;
        state = start;
        continue;
      }
      const latest = new Map();
      for (const change of [...state.latest, ...page.changes]) {
        latest.delete(change.document_id);
        latest.set(change.document_id, change);
      }
      state = { created_at, cursor: page.next_cursor, latest: [...latest.values()].slice(-KEPT) };
      localStorage.setItem(key, JSON.stringify(state));
      if (page.changes.length < CHANGES_A_REQUEST) return state.latest;
    }
  };
}

// Numbers, times and the API's codes, in words.

export const number = (value) => value.toLocaleString("en");

export const count = (value, noun, plural = `${noun}s`) =>
  `${number(value)} ${value === 1 ? noun : plural}`;

/** Rounded down, so that 100% is never claimed for less. */
export function percent(share) {
  if (share === null) return "–";
  return share > 0 && share < 0.01 ? "<1%" : `${Math.floor(100 * share + 1e-6)}%`;
}

const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
export const moment = (iso) => TIME.format(new Date(iso));

export const baseName = (filename) => filename.split(/[\\/]/).pop() || "Untitled";

export const pageRange = ({ first_page: first, last_page: last }) =>
  first === last ? `page ${first}` : `pages ${first}–${last}`;

/** The parts of a stack share their file's name, so their pages tell them apart. */
export const documentName = (doc) =>
  baseName(doc.filename) + (doc.parent_id ? `, ${pageRange(doc)}` : "");

/** A stack is no document of its own: its parts count. */
export const documentCount = (docs) =>
  count(
    docs.reduce((sum, doc) => sum + (doc.parts.length || 1), 0),
    "document",
  );

export const isPending = (doc) => doc.status === "queued" || doc.status === "processing";

/** A part counts its own pages from 1. */
export const pageOfFile = (doc, page) => (doc.parent_id ? doc.first_page - 1 : 0) + page;

/** For each reason for review, a tag and an explanation. */
export const REVIEW_REASONS = {
  unsure: ["Unsure", "No label is likely enough to be given unattended."],
  unlike_examples: ["Unlike the examples", "It may be a new kind of document."],
  blank: ["Blank", "Every page seems to be empty."],
  unreadable_page: ["Unreadable page", "At least one of its pages could not be decoded."],
  failed: ["Failed", "It could not be processed."],
  no_route: ["No route", "It goes nowhere. Add a route and accept it again, or dismiss it."],
};

export const SPLITS = [
  ["none", "One document"],
  ["auto", "A stack: find where to cut it"],
  ["page", "One document on each page"],
];

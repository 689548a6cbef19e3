// Taking files that are dropped, pasted or chosen. Each comes as { file, path }.

import { h } from "../core/dom.js";
import { notify } from "./feedback.js";
import { icon } from "./icons.js";
import { problemText } from "./layout.js";

const withPath = (file) => ({ file, path: file.webkitRelativePath || file.name });

async function walk(entry, found) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    found.push({ file, path: entry.fullPath.slice(1) });
    return;
  }
  // A reader gives a folder's entries some at a time, and then an empty list.
  const reader = entry.createReader();
  const read = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  for (let entries; (entries = await read()).length;) {
    for (const child of entries) await walk(child, found);
  }
}

async function filesOf(transfer) {
  // The items are gone after the first await.
  const items = [...transfer.items]
    .filter((item) => item.kind === "file")
    .map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const found = [];
  for (const [entry, file] of items) {
    if (entry?.isDirectory) await walk(entry, found);
    else found.push(withPath(file));
  }
  return found;
}

/** The whole window takes files until `signal` aborts. */
export function onFiles(signal, take) {
  const listen = (type, listener) => addEventListener(type, listener, { signal });
  const glow = (on) => document.body.classList.toggle("dragging", on);
  async function receive(event, transfer) {
    glow(false);
    if (!transfer.types.includes("Files") || document.querySelector("dialog[open]")) return;
    event.preventDefault();
    try {
      const files = await filesOf(transfer);
      if (files.length) take(files);
      else notify("warn", "That folder holds no files.");
    } catch (error) {
      notify("bad", "Nothing was taken, since a file could not be read. ", problemText(error));
    }
  }
  listen("dragover", (event) => glow(event.dataTransfer.types.includes("Files")));
  listen("dragleave", (event) => event.relatedTarget || glow(false));
  listen("drop", (event) => receive(event, event.dataTransfer));
  listen("paste", (event) => receive(event, event.clipboardData));
}

export function chooser(selector, content, take, attributes = {}) {
  function onchange() {
    const files = [...input.files].map(withPath);
    input.value = "";
    if (files.length) take(files);
  }
  const input = h("input", { type: "file", hidden: true, onchange, ...attributes });
  return [h(selector, { type: "button", onclick: () => input.click() }, content), input];
}

export const dropZone = (title, advice, ...choosers) =>
  h(
    ".drop-zone",
    h(".emblem", icon("upload")),
    h("h2", title),
    h("p.quiet", advice),
    h(".row", choosers),
  );

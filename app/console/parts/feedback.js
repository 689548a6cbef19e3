// Notices, dialogs, and actions that report their own failure.

import { refresh } from "../core/address.js";
import { fill, h, newId } from "../core/dom.js";
import { callout, iconButton, problemText } from "./layout.js";

const NOTICE_SECONDS = { good: 4, warn: 10, bad: 15 };

export function notify(tone, ...content) {
  const notice = h(
    ".notice",
    callout(tone, content),
    iconButton("close", "Close the notice", () => notice.remove()),
  );
  fill(document.getElementById("notices"), notice);
  setTimeout(() => notice.remove(), 1000 * NOTICE_SECONDS[tone]);
}

/** A handler that runs one `task` at a time, and shows what went wrong. */
export function action(task, report = (error) => notify("bad", problemText(error))) {
  let running = false;
  return async (...given) => {
    if (running) return;
    running = true;
    try {
      await task(...given);
    } catch (error) {
      if (error.status === 401) refresh();
      if (error.name !== "AbortError") report(error);
    } finally {
      running = false;
    }
  };
}

/** `submit` may throw, and its message, or its `notice`, then appears above the buttons. */
export function form(content, buttons, submit) {
  const fault = h(".fault", { role: "alert" });
  const run = action(submit, (error) => {
    fill(fault, error.notice ?? callout("bad", problemText(error)));
    fault.scrollIntoView({ block: "nearest" });
  });
  function onsubmit(event) {
    event.preventDefault();
    fill(fault);
    run();
  }
  return h("form.stack", { onsubmit }, content, fault, h(".row", buttons));
}

/** Stays open until `submit` succeeds. */
export function dialog(title, content, { button, cancel = "Cancel", danger, submit }) {
  const id = newId();
  const buttons = [
    h(danger ? "button.danger.solid" : "button.primary", button),
    cancel && h("button", { type: "button", onclick: () => box.close() }, cancel),
  ];
  const box = h(
    "dialog",
    { "aria-labelledby": id, onclose: () => box.remove() },
    h("h2", { id }, title),
    form(content, buttons, async () => {
      await submit?.();
      box.close();
    }),
  );
  document.body.append(box);
  box.showModal();
  if (danger && !box.querySelector("input")) buttons[1].focus();
  addEventListener("hashchange", () => box.close(), { once: true });
  return box;
}

/** Whether the user pressed the dialog's main button. */
export function confirmed(title, content, options) {
  return new Promise((resolve) => {
    const box = dialog(title, content, { ...options, submit: () => resolve(true) });
    box.addEventListener("close", () => resolve(false));
  });
}

/** The object that someone typed as JSON; an empty field gives null. */
export function typedObject(text, what) {
  if (!text.trim()) return null;
  try {
    const value = JSON.parse(text);
    if (value && typeof value === "object" && !Array.isArray(value)) return value;
  } catch {
    // Reported below, with an example.
  }
  throw new Error(`${what} must be a JSON object, such as \`{"mailbox": "accounts"}\`.`);
}

// Builds elements. Strings only ever become text nodes or attribute values, never markup.

const isAttributes = (value) => value?.constructor === Object;
const nodes = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** h("a.button.primary", { href, onclick }, "text", [nodes], null); the attributes are optional. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  const attributes = isAttributes(children[0]) ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") setStyle(element, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodes(children));
  return element;
}

/** The content security policy forbids style attributes, but not this. */
export function setStyle(element, properties) {
  for (const [name, value] of Object.entries(properties)) element.style.setProperty(name, value);
}

export function fill(element, ...children) {
  element.replaceChildren(...nodes(children));
  return element;
}

let ids = 0;
export const newId = () => `element-${++ids}`;

/** Calls `task` for as long as the view stays and the tab is visible. A failed turn is skipped. */
export async function every(seconds, signal, task) {
  for (;;) {
    await pause(seconds);
    if (signal.aborted) return;
    if (!document.hidden) await task().catch(() => {});
  }
}

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

/** Single-key shortcuts, which stand back while someone types or a dialog is open. */
export function onKeys(signal, actions) {
  function press(event) {
    const busy = event.target.closest("input:not([type=checkbox]), textarea, select, dialog");
    const pressing = event.key === "Enter" && event.target.closest("a, button, summary");
    const action = actions[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    if (!action || busy || pressing || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (!event.repeat) action();
  }
  addEventListener("keydown", press, { signal });
}

// Editing what someone else may be editing too. Nothing is saved over a version that was not seen.

import { refresh } from "../core/address.js";
import { fill, h } from "../core/dom.js";
import { action, notify } from "./feedback.js";
import { callout, facts, ticked } from "./layout.js";

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const differing = (a, b) =>
  [...new Set([...a.keys(), ...b.keys()])].filter((name) => !same(a.get(name), b.get(name)));

/** A form's values, by their labels. */
function fieldsOf(element) {
  const controls = [...element.querySelectorAll("input, select, textarea")].map((control) => {
    const caption = control.closest(".field").querySelector("label").textContent;
    const name = control.closest("fieldset") ? `“${caption}”` : caption;
    return [name, control, control.type === "checkbox" ? "checked" : "value"];
  });
  const isTyped = (name) => controls.some(([one, , key]) => one === name && key === "value");
  return {
    inWords: (value, name) => (isTyped(name) ? (value ?? "empty") : value ? "on" : "off"),
    // A box that is not ticked is left out, so that one which only came later is no change.
    get: () => new Map(controls.map(([name, control, key]) => [name, control[key] || undefined])),
    set(values) {
      for (const [name, control, key] of controls) control[key] = values.get(name) ?? "";
    },
  };
}

function mergeReport(opened, mine, theirs, inWords) {
  const typed = differing(opened, mine);
  const line = (name) => [
    h("bdi", name),
    [
      h("bdi", inWords(theirs.get(name), name)),
      typed.includes(name) &&
        !same(mine.get(name), theirs.get(name)) &&
        h(
          "strong",
          " (saving replaces this with yours: ",
          h("bdi", inWords(mine.get(name), name)),
          ")",
        ),
    ],
  ];
  const changed = differing(opened, theirs);
  return callout(
    "info",
    h(
      ".stack",
      h("p", "Their version is loaded, with your changes on top. Check it, and save again."),
      changed.length > 0 && [h("strong", "What they changed"), facts(changed.map(line))],
    ),
  );
}

/**
 * The `element` and `submit` for a form that edits a `version` of something.
 *
 * `draw(version)` gives its `content`, and `save`, which makes a conditional write. It also gives
 * `fields` with `get`, `set` and `inWords`, if the values are not those of labelled controls. If
 * the write is refused, `refusal()` says why, and `reload()` can fetch the newer version.
 */
export function versionEditor({ version, draw, reload, refusal }) {
  const element = h(".stack");
  let save, fields, opened;

  function show(shown) {
    const drawn = draw(shown);
    fill(element, drawn.content);
    [save, fields] = [drawn.save, drawn.fields ?? fieldsOf(element)];
    opened = fields.get();
  }

  function offer() {
    const notice = h("div", { tabindex: -1 });
    async function load() {
      const newer = await reload();
      const [before, mine] = [opened, fields.get()];
      show(newer);
      const merged = new Map(opened);
      for (const name of differing(before, mine)) merged.set(name, mine.get(name));
      fields.set(merged);
      fill(notice, mergeReport(before, mine, opened, fields.inWords)).focus();
      notice.parentNode.scrollIntoView({ block: "nearest" });
    }
    const onclick = action(load, (error) => fill(notice, callout("bad", ticked(error.message))));
    return fill(
      notice,
      callout(
        "warn",
        h(
          ".stack",
          h("p", ticked(refusal()), " Nothing was saved."),
          h(
            ".row",
            h("button", { type: "button", onclick }, "Load their version"),
            h("small", "What you typed is kept."),
          ),
        ),
      ),
    );
  }

  async function submit() {
    try {
      await save();
    } catch (error) {
      throw error.status === 412 ? Object.assign(error, { notice: offer() }) : error;
    }
  }

  show(version);
  return { element, submit };
}

/** Whether it was deleted. If it has changed since it had `etag`, it is shown anew instead. */
export async function deleteUnchanged(api, path, etag, what) {
  try {
    await api.delete(path, null, { etag });
    return true;
  } catch (error) {
    if (error.status !== 412) throw error;
    notify("warn", `${what} changed after you opened it, so you did not delete it. Look again.`);
    refresh();
    return false;
  }
}

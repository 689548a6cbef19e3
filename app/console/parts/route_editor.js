// The dialog in which a route is created or changed.

import { refresh } from "../core/address.js";
import { unlessGone } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, moment } from "../core/format.js";
import { dialog, notify, typedObject } from "./feedback.js";
import { callout, field, percentInput, select } from "./layout.js";
import { versionEditor } from "./versions.js";

export const NAME = {
  required: true,
  pattern: "[A-Za-z0-9][A-Za-z0-9._\\-]{0,63}",
  autocomplete: "off",
};
export const NAME_HINT = "Letters, digits, dots, dashes and underscores.";

/** Every combination of `unknown` and `failed` that the API takes, so that an edit loses none. */
const KINDS = [
  ["Any document", {}],
  ["Documents with a label", { unknown: false, failed: false }],
  ["Documents that got no label", { unknown: true }],
  ["Documents that failed", { failed: true }],
  ["All but those that failed", { failed: false }],
  ["Documents with a label, or that failed", { unknown: false }],
];

const OVERLAPS = [
  [86400, "For a day"],
  [3600, "For an hour"],
  [7 * 86400, "For a week"],
  [0, "No longer"],
];

export function kindOf({ unknown, failed }) {
  const asked = unknown ? { unknown } : failed ? { failed } : { unknown, failed };
  return KINDS.find(([, when]) => when.unknown === asked.unknown && when.failed === asked.failed);
}

function showSecret(secret) {
  const box = h("input.mono", { value: secret, readonly: true, onfocus: () => box.select() });
  dialog(
    "The signing secret",
    [
      callout("warn", "Copy it now. It is shown only this once."),
      field("Secret", box, "Your receiver checks each webhook's signature with it."),
    ],
    { button: "I have copied it", cancel: null },
  );
}

export function openRotation(api, { name }) {
  const overlap = select(
    OVERLAPS.map(([seconds, text]) => [String(seconds), text]),
    "86400",
  );
  async function submit() {
    const body = { overlap_seconds: Number(overlap.value) };
    const { secret } = await api.post(`/routes/${name}/rotate-secret`, body);
    refresh();
    showSecret(secret);
  }
  dialog(
    `Rotate the secret of ${name}?`,
    field(
      "Also sign with the old secret",
      overlap,
      "Give your receiver the new secret within this time, and it will refuse no event.",
    ),
    { button: "Rotate the secret", submit },
  );
}

/** Says why a route is disabled, followed by the `remedy`. Nothing if it is enabled. */
export function disabledNotice(route, remedy) {
  if (!route?.disabled_at) return null;
  return callout(
    "bad",
    `The receiver of ${route.name} answered 410 Gone (${moment(route.disabled_at)}), so it ` +
      `gets nothing more. Kept for it: ${count(route.pending, "event")}. ${remedy}`,
  );
}

/** A `route` without an etag is only a draft. `onSave` is told the name that is tried. */
function routeFields(api, labels, route, onSave) {
  const { when = {}, to = {} } = route ?? {};
  const chosen = [when.label ?? []].flat();
  const boxes = [...new Set([...chosen, ...labels])].map((value) =>
    h("input", { type: "checkbox", value, checked: chosen.includes(value) }),
  );
  const name = h("input", { ...NAME, value: route?.name, readonly: Boolean(route?.etag) });
  const kind = select(
    KINDS.map(([text]) => [text, text]),
    kindOf(when)[0],
  );
  const sure = percentInput(when.min_confidence);
  const text = h("input", { value: when.text });
  const metadata = h("input.mono", { value: when.metadata && JSON.stringify(when.metadata) });
  const target = h("input", { required: true, value: to.webhook ?? to.stream });
  const way = select(
    [
      ["webhook", "A webhook"],
      ["stream", "A stream"],
    ],
    to.stream ? "stream" : "webhook",
    { onchange: hint },
  );
  const priority = h("input", { type: "number", required: true, value: route?.priority ?? 0 });
  const stop = h("input", { type: "checkbox", checked: route?.stop });

  function hint() {
    target.placeholder =
      way.value === "webhook" ? "https://erp.example/hooks/invoices" : "invoices";
  }

  async function save() {
    onSave(name.value);
    const label = boxes.filter((box) => box.checked).map((box) => box.value);
    const settings = {
      when: {
        ...KINDS[kind.selectedIndex][1],
        label: label.length ? label : null,
        min_confidence: sure.value ? sure.value / 100 : null,
        text: text.value.trim() || null,
        metadata: typedObject(metadata.value, "Metadata"),
      },
      to: { [way.value]: target.value.trim() },
      priority: Number(priority.value),
      stop: stop.checked,
    };
    const condition = { etag: route?.etag, isNew: !route?.etag };
    const saved = await api.put(`/routes/${name.value}`, settings, condition);
    refresh();
    if (saved.secret && saved.to.webhook) showSecret(saved.secret);
    else notify("good", `Saved the route ${saved.name}.`);
  }

  hint();
  return {
    save,
    content: [
      route?.name && !route.etag && callout("warn", "It was deleted. Saving creates it anew."),
      disabledNotice(route, "Saving the route enables it again."),
      h(".columns", field("Name", name, NAME_HINT), field("Takes", kind)),
      boxes.length > 0 &&
        h(
          "fieldset",
          h("legend", "Only with one of these labels"),
          h(
            ".choices",
            boxes.map((box) => field(box.value, box)),
          ),
        ),
      h(
        ".columns",
        field("At least this sure, in percent", sure),
        field("Text on some page", text, "A search, such as: overdue"),
      ),
      field("Metadata", metadata, 'JSON, such as {"mailbox": "accounts"}'),
      h(".columns", field("Sends to", way), field("Address or stream name", target)),
      h(
        ".columns",
        field("Priority", priority, "The lowest is tried first."),
        field("Stop here", stop, "No later route takes the document."),
      ),
    ],
  };
}

export function openRouteEditor(api, { labels, route }) {
  let name;
  const { element, submit } = versionEditor({
    version: route,
    draw: (version) => routeFields(api, labels, version, (tried) => (name = tried)),
    async reload() {
      const stored = await api.get(`/routes/${name}`).catch(unlessGone);
      return (route = stored ?? { ...route, name, etag: null });
    },
    refusal: () =>
      route?.etag
        ? "Someone else changed or deleted this route after you opened it."
        : `There is a route \`${name}\` already. Choose another name, or edit that one.`,
  });
  dialog(route?.name ? "Edit the route" : "New route", element, {
    button: "Save the route",
    submit,
  });
}

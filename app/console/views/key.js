import { refresh } from "../core/address.js";
import { storedKey, storeKey } from "../core/api.js";
import { h } from "../core/dom.js";
import { form } from "../parts/feedback.js";
import { icon } from "../parts/icons.js";
import { callout, field, problemText } from "../parts/layout.js";

export function askForKey(error) {
  const key = h("input", {
    type: "password",
    required: true,
    autocomplete: "current-password",
    "data-focus": true,
  });
  const remember = h("input", { type: "checkbox" });
  return h(
    "section.panel.alone",
    h(".emblem", icon("key")),
    h("h1", "This server needs a key"),
    form(
      [
        field("API key", key, "The value of PAGEHOUND_API_KEY, or a named key that may read."),
        field("Remember it on this device", remember, "Otherwise it is forgotten with this tab."),
        storedKey() && h("div", { role: "alert" }, callout("bad", problemText(error))),
      ],
      h("button.primary", "Continue"),
      () => {
        storeKey(key.value.trim(), remember.checked);
        refresh();
      },
    ),
  );
}

import { note, refresh } from "../core/address.js";
import { formOf } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { moment, percent } from "../core/format.js";
import { chooser, onFiles } from "../parts/dropping.js";
import { action, dialog, typedObject } from "../parts/feedback.js";
import { icon } from "../parts/icons.js";
import { labelName } from "../parts/labels.js";
import {
  callout,
  emptyState,
  facts,
  field,
  heading,
  later,
  panel,
  tag,
  ticked,
} from "../parts/layout.js";
import { disabledNotice, kindOf, openRotation, openRouteEditor } from "../parts/route_editor.js";
import { outcome } from "../parts/verdict.js";
import { deleteUnchanged } from "../parts/versions.js";

function routePanel(api, route, edit) {
  const { name, when, to, priority, stop } = route;
  const enable = action(() => api.post(`/routes/${name}/enable`).then(refresh));
  const rotate = () => openRotation(api, route);
  const remove = () =>
    dialog(
      `Delete the route ${name}?`,
      h("p", "Its deliveries that still wait are marked as failed."),
      {
        button: "Delete the route",
        danger: true,
        submit: () =>
          deleteUnchanged(api, `/routes/${name}`, route.etag, "The route").then(refresh),
      },
    );
  return h(
    "li.panel",
    h(
      ".heading",
      h(
        ".row",
        h("h2", name),
        tag("neutral", `Priority ${priority}`),
        stop && tag("info", "Stops here"),
        route.disabled_at && tag("bad", "Disabled"),
      ),
      h(
        ".row",
        route.disabled_at &&
          h("button.primary", { onclick: enable, "aria-label": `Enable ${name}` }, "Enable"),
        to.webhook &&
          h(
            "button",
            { onclick: rotate, "aria-label": `Rotate secret of ${name}` },
            "Rotate secret",
          ),
        h("button", { onclick: () => edit(route), "aria-label": `Edit ${name}` }, "Edit"),
        h("button.danger", { onclick: remove, "aria-label": `Delete ${name}` }, "Delete"),
      ),
    ),
    disabledNotice(route, "Enable the route to send what is kept."),
    facts([
      when.label
        ? ["Takes", h(".row", [when.label].flat().map(labelName))]
        : ["Takes", kindOf(when)[0]],
      when.min_confidence > 0 && ["At least", `${percent(when.min_confidence)} sure`],
      when.text && ["With text", h("code", when.text)],
      when.metadata && ["With metadata", h("code", JSON.stringify(when.metadata))],
      [to.stream ? "To the stream" : "To the webhook", h("code", to.stream ?? to.webhook)],
      route.paused_until && ["Receiver busy", `Paused until ${moment(route.paused_until)}`],
      route.old_secret_expires_at && [
        "Old secret",
        `Also signs until ${moment(route.old_secret_expires_at)}`,
      ],
    ]),
  );
}

function dryRun({ api, collection, signal }) {
  const [metadata, place] = [h("input.mono", { placeholder: '{"mailbox": "accounts"}' }), h("div")];
  const line =
    (tone, verdict) =>
    ({ name, why }) =>
      h(
        "li",
        h("strong", name),
        tag(tone, verdict),
        h("p.quiet", ticked(why[0].toUpperCase() + why.slice(1))),
      );

  async function run(file) {
    const given = typedObject(metadata.value, "Metadata") && metadata.value;
    const result = await api.ask("/routes/test", formOf(file, { metadata: given }));
    return [
      h("p.quiet", h("bdi", file.name)),
      outcome(result.classification, collection),
      !result.routes.length &&
        callout("warn", "No route would take it, so it would wait for review."),
      h(
        "ul.files",
        result.routes.map(line("good", "Would fire")),
        result.passed_over.map(line("neutral", "Passed over")),
      ),
    ];
  }

  const take = ([{ file }]) => fill(place, later("Trying the routes…", run(file)));
  onFiles(signal, take);
  return panel(
    "Dry run",
    h("p.quiet", "Drop a file to see which routes would take it. Nothing is stored or sent."),
    field("Its metadata, if any", metadata),
    h(".row", chooser("button", "Choose a file", take)),
    place,
  );
}

export async function routes(view) {
  const { api, params } = view;
  const [labels, { routes: all }] = await Promise.all([api.labels(), api.get("/routes")]);
  const edit = (route) => openRouteEditor(api, { labels, route });
  const adding = h("button.primary", { onclick: () => edit() }, icon("plus"), "New route");
  if ("add" in params) {
    note(view.href("routes"));
    setTimeout(edit, 0, { when: { label: labels.find((label) => label === params.add) } });
  }
  const lead = "They send each classified document to your workflows, and are tried in this order.";
  if (!all.length) {
    return [
      heading("Routes", lead),
      emptyState(
        "routes",
        "No routes yet",
        "A route sends documents to a webhook or a stream. Once there is one, documents that " +
          "no route takes wait for review.",
        adding,
      ),
    ];
  }
  return [
    heading("Routes", lead, adding),
    h(
      ".with-side",
      h(
        "ol.stack",
        all.map((route) => routePanel(api, route, edit)),
      ),
      dryRun(view),
    ),
  ];
}

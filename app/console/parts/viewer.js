// A document's pages, one at a time: upright, zoomable, with hits marked.

import { fill, h, setStyle } from "../core/dom.js";
import { aspect, isSideways, placement } from "../core/geometry.js";
import { callout, emptyState, iconButton, problemText, ticked } from "./layout.js";
import { fetchPage, sharp, showBlob } from "./pictures.js";

const STEP = 1.5;
const MAX_ZOOM = 12;
const RESOLUTION_STEP = 800; // pixels; few sizes, so that the browser's cache has them

/**
 * `hits` have a `page` and `boxes`. `onPage` is told of each page shown.
 * Returns the `element`, `show(page, hit)`, and `keys` for `onKeys`.
 */
export function pageViewer(api, doc, { first, hit, hits = [], onPage }) {
  if (!doc.pages.length) {
    return { element: emptyState("file", "No pages", "There is nothing to show."), keys: {} };
  }
  const stage = h(".stage", { tabindex: 0, role: "group", "aria-label": "The page" });
  const position = h("input", {
    type: "number",
    min: 1,
    max: doc.pages.at(-1).number,
    "aria-label": "Page number",
    onchange: () => show(Number(position.value)),
  });
  const scale = h("output.quiet", { "aria-label": "Zoom" });
  let page, rotation, sheet, image, zoom, fetched;

  function show(number, current) {
    page = doc.pages.find((one) => one.number === number) ?? page ?? doc.pages[0];
    position.value = page.number;
    draw(page.rotation, current);
    onPage?.(page, current);
  }

  function draw(turned, current) {
    [rotation, fetched, sheet] = [turned, 0, null];
    if (page.error || !page.width) {
      const why = page.error ?? doc.error ?? "This page has not been decoded yet.";
      return fill(stage, callout(doc.error || page.error ? "bad" : "info", ticked(why)));
    }
    const frame = [0, 0, page.width, page.height];
    const mark = (one) => (box) =>
      h(one === current ? "span.hit.current" : "span.hit", {
        style: placement(box, frame, rotation),
      });
    const marks = hits
      .filter((one) => one.page === page.number)
      .map((one) => one.boxes.map(mark(one)));
    image = h("img.picture", { alt: `Page ${page.number}`, draggable: "false" });
    sheet = h(".sheet", { style: { "--aspect": aspect(frame, rotation) } }, image, marks);
    fill(stage, sheet);
    zoomTo(current && zoom ? zoom : 1);
    requestAnimationFrame(() => {
      const chosen = sheet?.querySelector(".current");
      if (chosen) centre(chosen.getBoundingClientRect());
      else stage.scrollTo(0, 0);
    });
  }

  function centre({ x, y, width, height }) {
    const view = stage.getBoundingClientRect();
    stage.scrollBy(x + (width - view.width) / 2 - view.x, y + (height - view.height) / 2 - view.y);
  }

  /** Keeps still the point under the pointer, or else the middle. */
  function zoomTo(wanted, pointer) {
    if (!sheet) return;
    const [before, view] = [sheet.getBoundingClientRect(), stage.getBoundingClientRect()];
    const x = pointer?.clientX ?? view.x + view.width / 2;
    const y = pointer?.clientY ?? view.y + view.height / 2;
    zoom = Math.min(Math.max(wanted, 1), MAX_ZOOM);
    setStyle(sheet, { "--zoom": zoom });
    scale.value = `${Math.round(100 * zoom)}%`;
    const after = sheet.getBoundingClientRect();
    stage.scrollBy(
      after.x + ((x - before.x) * after.width) / before.width - x,
      after.y + ((y - before.y) * after.height) / before.height - y,
    );
    sharpen();
  }

  async function sharpen() {
    const shown = sheet && (isSideways(rotation) ? sheet.clientHeight : sheet.clientWidth);
    const needed = RESOLUTION_STEP * Math.ceil(sharp(1.3 * shown) / RESOLUTION_STEP);
    const [width, target] = [Math.min(needed, page.width), image];
    if (width <= fetched) return;
    fetched = width;
    const isCurrent = () => target === image && width === fetched;
    try {
      const blob = await fetchPage(api, doc.id, { number: page.number, rotation }, { width });
      if (isCurrent()) await showBlob(target, blob);
    } catch (error) {
      if (isCurrent() && error.name !== "AbortError")
        fill(stage, callout("bad", problemText(error)));
    }
  }

  function turnPage(step) {
    const next = doc.pages[doc.pages.indexOf(page) + step];
    if (next) show(next.number);
  }

  stage.addEventListener("dblclick", (event) => zoomTo(zoom > 1 ? 1 : 2.5, event));
  stage.addEventListener(
    "wheel",
    (event) => {
      if (!event.ctrlKey && !event.metaKey) return; // a pinch on a touchpad comes with ctrlKey
      event.preventDefault();
      zoomTo(zoom * Math.exp(-Math.max(Math.min(event.deltaY, 40), -40) / 150), event);
    },
    { passive: false },
  );
  stage.addEventListener(
    "pointermove",
    ({ pointerType, buttons, target, movementX, movementY }) => {
      if (pointerType === "mouse" && buttons === 1 && target !== stage)
        stage.scrollBy(-movementX, -movementY);
    },
  );
  new ResizeObserver(sharpen).observe(stage);

  const toolbar = h(
    ".toolbar",
    h(
      ".row",
      { hidden: doc.pages.length === 1 },
      iconButton("left", "Previous page", () => turnPage(-1)),
      position,
      h("span.quiet", `of ${doc.pages.at(-1).number}`),
      iconButton("right", "Next page", () => turnPage(1)),
    ),
    h(
      ".row.zooming",
      iconButton("minus", "Zoom out", () => zoomTo(zoom / STEP)),
      scale,
      iconButton("plus", "Zoom in", () => zoomTo(zoom * STEP)),
      iconButton("fit", "Show the whole page", () => zoomTo(1)),
      iconButton("turn", "Rotate the page", () => draw((rotation + 270) % 360)),
    ),
  );
  show(first, hit);
  const keys = {
    "+": () => zoomTo(zoom * STEP),
    "=": () => zoomTo(zoom * STEP),
    "-": () => zoomTo(zoom / STEP),
    "[": () => turnPage(-1),
    "]": () => turnPage(1),
  };
  return { element: h(".viewer", toolbar, stage), show, keys };
}

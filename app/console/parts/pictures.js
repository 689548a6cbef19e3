// Pictures of pages. An <img> cannot send the key, so they are fetched and shown as blobs.

import { documentPath, formOf } from "../core/api.js";
import { h } from "../core/dom.js";
import { isSideways } from "../core/geometry.js";
import { icon } from "./icons.js";

const AT_ONCE = 4; // of a browser's six connections, so that questions need not queue
const BROWSERS_DRAW = /^image\/(png|jpeg|webp|gif|bmp)$/;

const sources = new WeakMap();
const queue = [];
let loading = 0;

const nearScreen = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      nearScreen.unobserve(target);
      queue.push(target);
    }
    loadNext();
  },
  { rootMargin: "300px" },
);

function loadNext() {
  while (loading < AT_ONCE && queue.length) {
    const image = queue.shift();
    if (!image.isConnected) continue;
    loading++;
    sources
      .get(image)()
      .then((blob) => showBlob(image, blob))
      .catch((error) => error.name === "AbortError" || image.replaceWith(noPicture()))
      .finally(() => {
        loading--;
        loadNext();
      });
  }
}

export const noPicture = () => h("span.no-picture", icon("file"), "No picture");

export function showBlob(image, blob) {
  const url = URL.createObjectURL(blob);
  return new Promise((resolve, reject) => {
    image.onload = resolve;
    image.onerror = () => reject(new Error("The picture could not be drawn."));
    image.src = url;
  }).finally(() => URL.revokeObjectURL(url));
}

async function upright(blob, rotation) {
  if (!rotation) return blob;
  const bitmap = await createImageBitmap(blob);
  const size = [bitmap.width, bitmap.height];
  const canvas = new OffscreenCanvas(...(isSideways(rotation) ? size.reverse() : size));
  const context = canvas.getContext("2d");
  context.translate(canvas.width / 2, canvas.height / 2);
  context.rotate((-rotation * Math.PI) / 180);
  context.drawImage(bitmap, -bitmap.width / 2, -bitmap.height / 2);
  return canvas.convertToBlob();
}

/** `width` is in pixels across the page, or its `box`, before it is turned upright. */
export async function fetchPage(api, id, { number, rotation = 0 }, { width, box }) {
  const params = { width: width && Math.ceil(width), box: box?.join(",") };
  const response = await api.download(`${documentPath(id)}/pages/${number}/image`, params);
  return upright(await response.blob(), rotation);
}

/** `source` gives a blob, and is called when the picture comes near the screen. */
export function picture(source, alt = "") {
  const image = h("img.picture", { alt, draggable: "false" });
  sources.set(image, source);
  nearScreen.observe(image);
  return image;
}

export const sharp = (cssPixels) => cssPixels * Math.min(devicePixelRatio, 2);

export const thumbnail = (api, id, page, width = 260) =>
  h(
    "span.thumbnail",
    picture(() => fetchPage(api, id, page, { width: sharp(width) })),
  );

/** Of a file that is not stored. The server draws what a browser cannot, such as TIFF and PDF. */
export function preview(api, file, rotation = 0) {
  async function draw() {
    if (BROWSERS_DRAW.test(file.type)) return file;
    return (await api.download("/preview", { width: 900 }, formOf(file))).blob();
  }
  return h(
    "span.thumbnail",
    picture(async () => upright(await draw(), rotation), "Your file"),
  );
}

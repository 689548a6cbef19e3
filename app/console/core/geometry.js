// Boxes are [x0, y0, x1, y1] on the page as it was scanned. People are shown it upright.

export const isSideways = (rotation) => rotation % 180 !== 0;

/** Where `box` lies within `frame` once that is turned upright, as CSS percentages. */
export function placement(box, frame, rotation) {
  const [width, height] = [frame[2] - frame[0], frame[3] - frame[1]];
  let [x0, y0, x1, y1] = box.map(
    (at, side) => (at - frame[side % 2]) / (side % 2 ? height : width),
  );
  for (let turned = 0; turned < rotation; turned += 90) [x0, y0, x1, y1] = [y0, 1 - x1, y1, 1 - x0];
  const share = (value) => `${100 * value}%`;
  return { left: share(x0), top: share(y0), width: share(x1 - x0), height: share(y1 - y0) };
}

const LINE_MARGIN = 0.45; // in heights of the word

/** A stretch of the line around a word, `heights` times as long as it is high, kept on the page. */
export function lineAround(box, page, heights) {
  const [along, across] = isSideways(page.rotation) ? [1, 0] : [0, 1];
  const size = [page.width, page.height];
  const height = box[across + 2] - box[across];
  const length = Math.max(heights * height, box[along + 2] - box[along] + 2 * height);
  const start = Math.min((box[along] + box[along + 2] - length) / 2, size[along] - length);
  const frame = [];
  frame[along] = Math.max(start, 0);
  frame[along + 2] = Math.min(frame[along] + length, size[along]);
  frame[across] = Math.max(box[across] - LINE_MARGIN * height, 0);
  frame[across + 2] = Math.min(box[across + 2] + LINE_MARGIN * height, size[across]);
  return frame.map(Math.round);
}

/** Width over height of `frame` when upright. */
export function aspect([x0, y0, x1, y1], rotation) {
  return isSideways(rotation) ? (y1 - y0) / (x1 - x0) : (x1 - x0) / (y1 - y0);
}

// Line icons on a grid of 24.

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  alert: "M12 4 2.5 20h19zM12 10v4.5M12 17.4v.1",
  browse: "M4 4h6.5v7H4zM13.5 4H20v7h-6.5zM4 14h6.5v6H4zM13.5 14H20v6h-6.5z",
  changes: `${ring(12, 12, 8.5)}M12 7v5l3.5 2`,
  check: "m5 12.5 4.5 4.5L19 7.5",
  classify: `M4 4h7.5l9 9-7.5 7.5-9-9z${ring(8.5, 8.5, 1)}`,
  close: "M6 6l12 12M18 6 6 18",
  cut: `${ring(6, 6.5, 2.5)}${ring(6, 17.5, 2.5)}M8 8l12 10M8 16 20 6`,
  deliveries: "M21 3 3 10.5l7 3.5 3.5 7zM10 14 21 3",
  download: "M12 4v11m-4.5-4.5L12 15l4.5-4.5M4 16v4h16v-4",
  evaluation: "M4 4v16h16M9 16v-4M13.5 16V7M18 16v-6",
  file: "M6 3h8l5 5v13H6zM14 3v5h5M9.5 13h6M9.5 17h6",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  groups: "m12 3 9 5-9 5-9-5zM3 12l9 5 9-5M3 16l9 5 9-5",
  image: `M3 5h18v14H3zM3 17l6-5 4 3 3-2 5 4${ring(15.5, 9, 1)}`,
  key: `${ring(8, 15, 4)}M11 12l8.5-8.5M16 7l3 3`,
  left: "m14.5 6-6 6 6 6",
  minus: "M5 12h14",
  plus: "M5 12h14M12 5v14",
  review: "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 2.5h5L16 13h5",
  right: "m9.5 6 6 6-6 6",
  routes: "M3 12h6c4 0 3-6 7-6h5m-3-3 3 3-3 3M9 12c4 0 3 6 7 6h5m-3-3 3 3-3 3",
  search: `${ring(10.5, 10.5, 6.5)}M15.5 15.5 21 21`,
  settings: `M4 7h9M18 7h2M4 17h2M11 17h9${ring(15.5, 7, 2.5)}${ring(8.5, 17, 2.5)}`,
  similar: "M9 8h11v13H9zM5 16H4V3h11v1",
  theme: "M20 14.5A8.5 8.5 0 1 1 9.5 4 7 7 0 0 0 20 14.5z",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  turn: "M20 4v5h-5M19.5 9A8 8 0 1 0 20 13",
  upload: "M12 15V4M7.5 8.5 12 4l4.5 4.5M4 16v4h16v-4",
};

const SVG = "http://www.w3.org/2000/svg";

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.classList.add("icon");
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return svg;
}

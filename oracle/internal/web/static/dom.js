// Everything reaches the page through el, which takes strings as text and never as markup.
export function el(tag, { style, ...properties } = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  Object.assign(node.style, style);
  node.append(...children.flat().filter((child) => child !== undefined && child !== false));
  return node;
}

// fill leaves an unchanged part alone, so that a selection in it lasts.
export function fill(id, ...children) {
  const part = document.getElementById(id);
  const next = part.cloneNode(false);
  next.append(...children.flat());
  if (!next.isEqualNode(part)) part.replaceChildren(...next.childNodes);
}

export function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  let unit = 0;
  for (; Math.abs(bytes) >= 1024 && unit < units.length - 1; unit++) bytes /= 1024;
  return `${Number(bytes.toFixed(1))} ${units[unit]}`;
}

const palette = ["#2f81d6", "#2aa38b", "#9068d8", "#e07b39", "#6f9f2f", "#c9509f", "#38a9c9", "#b8862d"];
const clusters = [];

// A cluster keeps its colour while the page is open.
export function colourOf(cluster) {
  if (!clusters.includes(cluster)) clusters.push(cluster);
  return palette[clusters.indexOf(cluster) % palette.length];
}

export function legend(parts) {
  return el("ul", { className: "legend" }, parts.map(({ text, colour }) => el("li", {}, el("i", { style: { background: colour } }), text)));
}

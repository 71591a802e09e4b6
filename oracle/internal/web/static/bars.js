// Bars and legends. They are SVG, whose attributes can place things where the page's policy allows no inline style.

import { html, svg } from "./vendor/lit-html.js";
import { sum } from "./words.js";

/** The fill of whatever does not fit. */
export const stripes = "url(#stripes)";

/** @param {number} fraction */
export const percent = (fraction) => `${(100 * fraction).toFixed(2)}%`;

/** @param {string} colour */
export const swatch = (colour) => html`<svg class="swatch" aria-hidden="true"><rect width="100%" height="100%" fill=${colour}/></svg>`;

/** @param {{text: string, colour: string}[]} entries */
export function legend(entries) {
  return html`<ul class="legend">${entries.map(({ text, colour }) => html`<li>${swatch(colour)}${text}</li>`)}</ul>`;
}

/**
 * A bar of parts, side by side.
 * @param {Part[]} parts
 * @param {object} [extras]
 * @param {number} [extras.capacity] What the parts have beyond this is striped.
 * @param {Part[]} [extras.marks] Lines across the bar, each at its amount.
 * @param {boolean} [extras.isTall]
 */
export function bar(parts, { capacity = Infinity, marks = [], isTall = false } = {}) {
  const shown = parts.filter((part) => part.amount > 0);
  const filled = sum(shown.map((part) => part.amount));
  const whole = Math.max(1, filled, ...marks.map((mark) => mark.amount));

  let end = 0;
  const blocks = shown.map(({ text, amount, colour }) => {
    const start = end;
    end += amount;
    return svg`<rect class="block" x=${percent(start / whole)} width=${percent(amount / whole)} height="100%" fill=${colour}>
      <title>${text}</title>
    </rect>`;
  });
  const overflow = svg`<rect class="overflow" x=${percent(capacity / whole)} width=${percent(1 - capacity / whole)} height="100%" fill=${stripes}/>`;
  const lines = marks.map(({ text, amount, colour }) => {
    const x = percent(amount / whole);
    return svg`<line x1=${x} x2=${x} y1="-25%" y2="125%" stroke=${colour} stroke-width="3"><title>${text}</title></line>`;
  });
  const label = [...shown, ...marks].map((part) => part.text).join(", ") || "nothing";
  return html`<svg class="bar ${isTall ? "tall" : ""}" role="img" aria-label=${label}>${blocks}${filled > capacity ? overflow : ""}${lines}</svg>`;
}

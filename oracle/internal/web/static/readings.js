// How far a figure can be trusted. Ages go on growing while the oracle is not heard.

import { duration } from "./clock.js";
import { html } from "./vendor/lit-html.js";

/**
 * A reading is "late" after a third of maxAge. By default, that is when a source has missed its turn.
 * @param {View} view
 * @param {{asOf?: string, stale?: boolean}} reading
 * @returns {"fresh" | "late" | "stale"}
 */
export function freshnessOf({ time, maxAgeSeconds }, { asOf, stale }) {
  if (!asOf || stale) return "stale";
  const share = time.age(asOf) / (maxAgeSeconds * 1000);
  if (share > 1) return "stale";
  return share > 1 / 3 ? "late" : "fresh";
}

/**
 * The reading behind a count.
 * @param {Fit} fit
 */
export const readingOf = (fit) => ({ asOf: fit.asOf, stale: fit.limitedBy === "stale" });

/**
 * The reading behind a machine's state. Only Omni knows of a ready-made machine.
 * @param {View} view
 * @param {Machine} machine
 * @returns {Freshness}
 */
export function sourceOf({ capacity }, machine) {
  return capacity.hosts.find((host) => host.name === machine.host) ?? capacity.omni ?? { stale: true };
}

/**
 * @param {View} view
 * @param {{asOf?: string, stale?: boolean}} reading
 */
export function drawAge(view, reading) {
  const freshness = freshnessOf(view, reading);
  const age = reading.asOf ? `read ${duration(view.time.age(reading.asOf))} ago` : "never read";
  return html`<span class="age ${freshness}">${freshness === "fresh" ? age : `${freshness}, ${age}`}</span>`;
}

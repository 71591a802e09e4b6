// Each cluster at a glance.

import { claimMachines, freeze } from "./actions.js";
import { linkTo } from "./address.js";
import { bar, legend, swatch } from "./bars.js";
import { offer } from "./dialog.js";
import { bad, facts, remark, section } from "./parts.js";
import { html } from "./vendor/lit-html.js";
import { counted, listed, size, sum, termsOf } from "./words.js";

/** @param {View} view */
export function drawClusters(view) {
  const cards = html`<div class="tiles">${view.clusters.map((cluster) => drawCluster(view, cluster))}</div>`;
  return section("clusters", "Clusters", view.clusters.length ? cards : remark("No cluster has terms, machines or reservations."));
}

/**
 * @param {View} view
 * @param {Cluster} cluster
 */
function drawCluster(view, cluster) {
  const { name, terms, priority, reclaimFor } = cluster;
  const colour = view.colourOf(name);
  return html`
    <article>
      <h3>${swatch(colour)}<span>${name}</span></h3>
      ${cluster.hosts.map((share) => drawShare(`Workers on ${share.host}`, memoryOf(share), colour, size))}
      ${cluster.readyMade.map((share) => drawShare(`Ready-made ${share.class}`, share, colour, String))}
      ${facts([
        ["Terms", describeTerms(terms)],
        ["Next shift", nextShift(view, name)],
        ["Machines", drawMachineCounts(view, name)],
        ["Room held for", heldFor(view, name)],
        ["Gives way for", reclaimFor.join(", ") || "nothing"],
        ["Priority", priority],
        ["Adapter", describeAdapter(view, cluster)],
      ])}
      <p class="buttons">
        ${offer(view, "Claim", () => claimMachines(view, { cluster: name }), `machines for ${name}`)}
        ${offer(view, "Freeze", () => freeze(view, { cluster: name }), name)}
      </p>
    </article>`;
}

/** @typedef {{use: number, guarantee: number, borrowed: number, lent: number, limit?: number}} Share */

/**
 * @param {Schemas["HostShare"]} share
 * @returns {Share}
 */
function memoryOf({ use, guarantee, borrowed, lent, limit }) {
  return { use: use.memory, guarantee: guarantee.memory, borrowed: borrowed.memory, lent: lent.memory, limit: limit?.memory };
}

/**
 * @param {string} title
 * @param {Share} share
 * @param {string} colour
 * @param {(amount: number) => string} format
 */
function drawShare(title, { use, guarantee, borrowed, lent, limit }, colour, format) {
  /** @type {(name: string, amount: number, colour: string) => Part} */
  const part = (name, amount, colour) => ({ text: `${name} ${format(amount)}`, amount, colour });
  const borrowedPart = part("borrowed", borrowed, `color-mix(in srgb, ${colour} 45%, var(--card))`);
  const lentPart = part("lent", lent, "var(--lent)");
  const parts = [part("own", use - borrowed, colour), borrowedPart, part("kept for it", guarantee - use - lent, "var(--free)"), lentPart];
  const marks = [part("guarantee", guarantee, "var(--text)"), ...(limit === undefined ? [] : [part("limit", limit, "var(--bad)")])];
  return html`
    <p>${title}: <b>uses ${format(use)}</b></p>
    ${bar(parts, { marks })}
    ${legend([...marks, ...[borrowedPart, lentPart].filter(({ amount }) => amount > 0)])}`;
}

/** @param {Schemas["Terms"]} [terms] */
function describeTerms({ guarantee, limit, warm } = {}) {
  const stated = Object.entries({ guarantee, limit, warm }).filter(([, counts]) => termsOf(counts));
  return stated.map(([term, counts]) => `${term} ${termsOf(counts)}`).join("; ") || "none";
}

/**
 * The next change of the cluster's terms, which a claim's start or end is too.
 * @param {View} view
 * @param {string} name
 */
function nextShift({ forecast, time }, name) {
  /** @param {Period} period */
  const termsIn = (period) => describeTerms(new Map(Object.entries(period.clusters)).get(name));
  const next = forecast.periods.find((period) => termsIn(period) !== termsIn(forecast.periods[0]));
  return next ? `${time.countdown(next.from)}: ${termsIn(next)}` : "none this week";
}

/**
 * @param {View} view
 * @param {string} name
 */
function drawMachineCounts({ machines }, name) {
  const own = machines.filter((machine) => machine.cluster === name && machine.line !== "held");
  if (own.length === 0) return "none";
  /** @param {Machine[]} rows */
  const countOf = (rows) => sum(rows.map((machine) => machine.count));
  const byKind = Map.groupBy(own, (machine) => (machine.controlPlane ? "control plane" : (machine.class ?? "other")));
  const kinds = [...byKind].map(([kind, rows]) => `${countOf(rows)} ${kind}`).join(", ");
  return html`<a href=${linkTo({ machines: `cluster:${name}`, go: "machines" })}>${counted(countOf(own), "machine")}</a>: ${kinds}`;
}

/**
 * @param {View} view
 * @param {string} name
 */
function heldFor({ reservations }, name) {
  return listed(reservations.filter((held) => held.cluster === name).map((held) => `${held.count} × ${held.class}`));
}

/**
 * @param {View} view
 * @param {Cluster} cluster
 */
function describeAdapter({ time }, { adapter }) {
  if (!adapter) return "none";
  const state = adapter.trouble ? "cannot scale" : adapter.state;
  const heard = adapter.heardAt && `last heard ${time.formatInstant(adapter.heardAt)}`;
  const text = [[adapter.kind, adapter.version].join(" ").trim(), state === "heard" ? "" : state, heard].filter(Boolean).join(", ");
  return adapter.trouble || state === "silent" ? bad(text) : text;
}

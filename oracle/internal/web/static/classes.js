// "What fits": how many more machines of each class would be granted.

import { choose, linkToExplain, valueOf } from "./address.js";
import { clusterNames, lines, longTable, options, remark, section } from "./parts.js";
import { drawAge, freshnessOf, readingOf } from "./readings.js";
import { html } from "./vendor/lit-html.js";
import { shapeOf } from "./words.js";

/** @param {View} view */
export function drawClasses(view) {
  const { classes } = view.capacity;
  if (classes.length === 0) return section("fits", "What fits", remark("No classes are known. They come from Omni, and from classFiles."));
  /** @param {Event} event */
  const chooseCluster = (event) => choose({ cluster: valueOf(event) });
  return section("fits", "What fits", html`
    <div class="fields">
      <label>For <select id="cluster" @change=${chooseCluster}>${options(clusterNames(view), view.address.cluster, "anyone")}</select></label>
      ${remark("Classes share the room, so their counts do not add up.")}
    </div>
    ${view.countedFor === view.address.cluster ? longTable(view, "fits", columns(view), classes) : remark("The oracle has not answered for this choice yet.")}`);
}

/**
 * @param {View} view
 * @returns {Column<Fit>[]}
 */
function columns(view) {
  /** @param {Fit} fit */
  const whyNotOneMore = (fit) => linkToExplain(fit.class ?? "", view.address.cluster, Math.min(fit.fits + 1, 1000));
  return [
    { title: "Class", width: "medium", cell: (fit) => html`<a href=${whyNotOneMore(fit)}>${fit.class}</a>` },
    { title: "Host", width: "narrow", cell: (fit) => (fit.readyMade ? "ready-made" : fit.host) },
    { title: "Size", width: "medium", cell: (fit) => (fit.shape.memory ? shapeOf(fit.shape) : "") },
    { title: "Fits", width: "medium", cell: (fit) => drawCount(view, fit) },
    { title: "Why not more", cell: (fit) => lines([`${fit.limitedBy}: ${fit.reason}`, ...fit.warnings]) },
  ];
}

/**
 * A count is green only while its reading is fresh.
 * @param {View} view
 * @param {Fit} fit
 */
function drawCount(view, fit) {
  const reading = readingOf(fit);
  const verdict = fit.fits > 0 ? "good" : "bad";
  const count = fit.lastKnownFits === undefined ? `${fit.estimate ? "about " : ""}${fit.fits}` : `0 (was ${fit.lastKnownFits})`;
  // A class that is unusable rests on no reading.
  const age = fit.asOf || reading.stale ? drawAge(view, reading) : "";
  return html`<b class=${freshnessOf(view, reading) === "fresh" ? verdict : "muted"}>${count}</b> ${age}`;
}

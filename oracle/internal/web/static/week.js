// The week ahead: a lane for each cluster, as high as its guarantee.

import { legend, percent, stripes } from "./bars.js";
import { day, minute } from "./clock.js";
import { bad, remark, section } from "./parts.js";
import { html, svg } from "./vendor/lit-html.js";
import { listed, sum, termsOf } from "./words.js";

const week = 7 * day;

/** @param {View} view */
export function drawWeek(view) {
  const clusters = [...new Set(view.forecast.periods.flatMap((period) => Object.keys(period.clusters)))].sort();
  const classes = new Map(view.capacity.classes.map((fit) => [fit.class, fit]));
  const lanes = [
    clusters.map((cluster) => drawLane(view, cluster, classes)),
    drawDays(view),
    legend([{ text: "the guarantees on that cluster's host do not all fit", colour: stripes }]),
  ];
  return section("week", "The week's guarantees", clusters.length ? lanes : remark("No cluster has terms, so room goes to whoever asks first."));
}

/**
 * A cluster's guarantee in one period.
 * @param {Period} period
 * @param {string} cluster
 * @param {Map<string | undefined, Fit>} classes
 */
function spanOf(period, cluster, classes) {
  const guarantee = new Map(Object.entries(period.clusters)).get(cluster)?.guarantee ?? {};
  const counts = Object.entries(guarantee).filter(([, count]) => count > 0);
  const ownHosts = counts.map(([name]) => classes.get(name)?.host);
  return {
    from: Date.parse(period.from),
    to: Date.parse(period.to),
    terms: termsOf(guarantee) || "nothing",
    memory: sum(counts.map(([name, count]) => count * (classes.get(name)?.shape.memory ?? 0))),
    unfitOn: period.hosts.filter(({ host, problem }) => problem && ownHosts.includes(host)).map(({ host }) => host),
  };
}

/**
 * @param {View} view
 * @param {string} cluster
 * @param {Map<string | undefined, Fit>} classes
 */
function drawLane({ forecast, time, colourOf }, cluster, classes) {
  const spans = forecast.periods.map((period) => spanOf(period, cluster, classes));
  const start = spans[0].from;
  const most = Math.max(1, ...spans.map((span) => span.memory));
  const [now, ...later] = new Set(spans.map((span) => span.terms));
  const unfitOn = [...new Set(spans.flatMap((span) => span.unfitOn))];

  const blocks = spans.map((span) => {
    // Even a small guarantee is high enough to show its stripes.
    const height = span.memory ? Math.max(span.memory / most, 0.2) : 0;
    /** @param {string} fill */
    const block = (fill) => svg`
      <rect x=${percent((span.from - start) / week)} width=${percent((span.to - span.from) / week)}
        y=${percent(1 - height)} height=${percent(height)} fill=${fill}>
        <title>${time.format(span.from)} to ${time.format(span.to)}: ${span.terms}</title>
      </rect>`;
    return [block(colourOf(cluster)), span.unfitOn.length ? block(stripes) : ""];
  });
  return html`
    <div class="lane">
      <p>
        ${cluster} <span class="muted">${now} now${later.length ? `, later ${later.join(" or ")}` : ""}</span>
        ${unfitOn.length ? bad(`does not always fit on ${listed(unfitOn)}`) : ""}
      </p>
      <svg aria-hidden="true">${blocks}</svg>
    </div>`;
}

/**
 * Finds each midnight by trying every quarter of an hour, which suits any zone and its changes of clock.
 * @param {View} view
 */
function drawDays({ forecast, time }) {
  const start = Date.parse(forecast.periods[0].from);
  const step = 15 * minute;
  const marks = [];
  let today = time.weekday(start);
  for (let at = Math.ceil(start / step) * step; at < start + week; at += step) {
    if (time.weekday(at) === today) continue;
    today = time.weekday(at);
    const x = percent((at - start) / week);
    marks.push(svg`<line x1=${x} x2=${x} y2="100%"/><text x=${x} dx="3" y="75%">${today}</text>`);
    at += 22 * 60 * minute;
  }
  return html`<svg class="days" aria-hidden="true">${marks}</svg>`;
}

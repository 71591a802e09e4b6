// The last day, from the oracle's samples: each host's ARC, and each cluster's memory.

import { legend } from "./bars.js";
import { duration, minute } from "./clock.js";
import { bad, remark, section } from "./parts.js";
import { html, svg } from "./vendor/lit-html.js";
import { size, sum } from "./words.js";

const sampleInterval = 5 * minute;
/** A sample stands until the next, but a longer gap than this stays a gap. */
const longestStand = 30 * minute;

/**
 * Places samples from 0 to 100 across a chart.
 * @param {Sample[]} samples At least one.
 */
function spansOf(samples) {
  const times = samples.map((sample) => Date.parse(sample.at));
  const start = times[0];
  const end = times[times.length - 1] + sampleInterval;
  /** @param {number} time */
  const across = (time) => (100 * (time - start)) / (end - start);
  return samples.map((sample, i) => {
    const next = times[i + 1] ?? end;
    const lasts = next - times[i] > longestStand ? sampleInterval : next - times[i];
    return { sample, lasts, left: across(times[i]), right: across(times[i] + lasts) };
  });
}

/**
 * A path that fills a span between two heights, each from 0 to 1.
 * @param {{left: number, right: number}} span
 * @param {number} bottom
 * @param {number} top
 */
const block = ({ left, right }, bottom, top) => `M${left} ${1 - bottom}V${1 - top}H${right}V${1 - bottom}Z`;

/**
 * @param {View} view
 * @param {string} label
 * @param {Markup} paths
 */
function chart({ usage, time }, label, paths) {
  const [first, last] = [usage.samples[0], usage.samples[usage.samples.length - 1]].map((sample) => time.format(Date.parse(sample.at)));
  return html`
    <svg class="chart" role="img" aria-label=${label} viewBox="0 0 100 1" preserveAspectRatio="none">${paths}</svg>
    <p class="axis muted"><span>${first}</span><span>${last}</span></p>`;
}

/**
 * The ARC of a host or node against its floor.
 * @param {View} view
 * @param {string} name The host's, or host/node.
 * @param {Schemas["MemoryBudget"]} memory
 */
export function drawCache(view, name, memory) {
  const { samples } = view.usage;
  const spans = (samples.length ? spansOf(samples) : []).flatMap((span) => {
    const cache = new Map(Object.entries(span.sample.caches ?? {})).get(name);
    return cache ? { ...span, ...cache } : [];
  });
  if (spans.length === 0) return remark("Its ARC has not been measured in the last day.");

  const top = 1.1 * Math.max(...spans.map(({ arc, floor }) => Math.max(arc, floor)));
  const under = spans.filter(({ arc, floor }) => arc < floor);
  const lowest = `at its lowest ${size(Math.min(...spans.map(({ arc }) => arc)))}`;
  const verdict = under.length ? bad(`under its floor for up to ${duration(sum(under.map(({ lasts }) => lasts)))}`) : "never under its floor";
  const paths = svg`
    <path fill="var(--system)" d=${spans.map((span) => block(span, 0, span.arc / top)).join("")}/>
    <path class="dip" fill="var(--bad)" d=${under.map((span) => block(span, span.arc / top, span.floor / top)).join("")}/>
    <path class="floor" d=${spans.map(({ left, right, floor }) => `M${left} ${1 - floor / top}H${right}`).join("")}/>`;
  return html`
    <p>ARC ${memory.arc ? html`now <b>${size(memory.arc)}</b>, ` : ""}${lowest}, ${verdict}</p>
    ${chart(view, `The ARC of ${name} over the last day`, paths)}
    ${legend([
      { text: "ARC", colour: "var(--system)" },
      { text: "floor", colour: "var(--text)" },
      { text: "missing to the floor", colour: "var(--bad)" },
    ])}`;
}

/** @param {View} view */
export function drawUsage(view) {
  const { samples, givenBackGiBHours } = view.usage;
  const clusters = [...new Set(samples.flatMap((sample) => Object.keys(sample.memory)))].sort();
  const title = "Workers' RAM over the last day";
  if (clusters.length === 0) return section("usage", title, remark("No cluster has had workers yet."));

  const spans = spansOf(samples).map((span) => ({ ...span, memory: new Map(Object.entries(span.sample.memory)), stacked: 0 }));
  const peaks = clusters.map((cluster) => Math.max(...spans.map(({ memory }) => memory.get(cluster) ?? 0)));
  const top = Math.max(1, sum(peaks));
  const layers = clusters.map((cluster) => {
    const blocks = spans.map((span) => {
      const bottom = span.stacked;
      span.stacked += (span.memory.get(cluster) ?? 0) / top;
      return block(span, bottom, span.stacked);
    });
    return svg`<path fill=${view.colourOf(cluster)} d=${blocks.join("")}><title>${cluster}</title></path>`;
  });
  const givenBack = svg`<path fill="var(--free)" d=${spans.map((span) => block(span, span.stacked, 1)).join("")}/>`;
  return section("usage", title, html`
    <p><b>${Math.round(givenBackGiBHours)} GiB-hours given back</b> <span class="muted">against each cluster at its peak</span></p>
    ${chart(view, "The memory of each cluster's workers over the last day", [layers, givenBack])}
    ${legend([
      ...clusters.map((cluster, i) => ({ text: `${cluster}, at most ${size(peaks[i])}`, colour: view.colourOf(cluster) })),
      { text: "given back", colour: "var(--free)" },
    ])}`);
}

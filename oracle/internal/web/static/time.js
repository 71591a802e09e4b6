import { colourOf, el, legend, size } from "./dom.js";

const minute = 60_000;
const day = 24 * 60 * minute;
const percent = (fraction) => `${(100 * fraction).toFixed(2)}%`;
const counts = (byClass = {}) => Object.entries(byClass).map(([name, count]) => `${count} ${name}`).join(" + ") || "nothing";
const total = (amounts = {}) => Object.values(amounts).reduce((sum, amount) => sum + amount, 0);

export function clock(at, timeZone) {
  return new Date(at).toLocaleString("en-GB", { timeZone, weekday: "short", hour: "2-digit", minute: "2-digit" });
}

function dayMarks(start, timeZone) {
  const weekday = new Intl.DateTimeFormat("en-GB", { timeZone, weekday: "short" });
  const step = 15 * minute;
  const marks = [];
  for (let at = Math.ceil(start / step) * step, last = weekday.format(start); at < start + 7 * day; at += step) {
    const name = weekday.format(at);
    if (name !== last) marks.push(el("span", { style: { left: percent((at - start) / (7 * day)) } }, name));
    last = name;
  }
  return el("div", { className: "days" }, marks);
}

export function drawWeek({ periods, timezone }) {
  const start = Date.parse(periods[0].from);
  const clusters = Object.keys(periods[0].clusters);
  if (clusters.length === 0) return el("p", { className: "muted" }, "No cluster has terms, so room goes to whoever asks first.");
  const lanes = clusters.flatMap((cluster) => {
    const most = Math.max(1, ...periods.map((p) => total(p.clusters[cluster].guarantee)));
    const levels = [...new Set(periods.map((p) => counts(p.clusters[cluster].guarantee)))];
    return [
      el("div", {}, cluster, el("span", { className: "muted" }, ` ${levels[0]} now`, levels.length > 1 && `, later ${levels.slice(1).join(" or ")}`)),
      el("div", { className: "lane" }, periods.map((p) => el("span", {
        className: p.hosts.some((host) => host.problem) ? "unfit" : "",
        title: `${clock(p.from, timezone)} to ${clock(p.to, timezone)}: ${counts(p.clusters[cluster].guarantee)}`,
        style: {
          left: percent((Date.parse(p.from) - start) / (7 * day)), width: percent((Date.parse(p.to) - Date.parse(p.from)) / (7 * day)),
          height: percent(total(p.clusters[cluster].guarantee) / most), backgroundColor: colourOf(cluster),
        },
      }))),
    ];
  });
  return [...lanes, dayMarks(start, timezone)];
}

export function drawUsage({ samples, givenBackGiBHours }, timezone) {
  const clusters = [...new Set(samples.flatMap((sample) => Object.keys(sample.memory)))].sort();
  if (clusters.length === 0) return el("p", { className: "muted" }, "No cluster has had workers yet.");
  const peaks = clusters.map((cluster) => Math.max(...samples.map((sample) => sample.memory[cluster] ?? 0)));
  const top = total(peaks);
  const start = Date.parse(samples[0].at);
  const span = Date.parse(samples.at(-1).at) + 5 * minute - start;
  // A sample stands until the next, but a long gap stays a gap.
  const lasts = (i) => (samples[i + 1] ? Math.min(Date.parse(samples[i + 1].at) - Date.parse(samples[i].at), 30 * minute) : 5 * minute);
  return [
    el("p", {}, el("b", {}, `${Math.round(givenBackGiBHours)} GiB-hours given back`), el("span", { className: "muted" }, ` since ${clock(start, timezone)}, against each cluster at its peak`)),
    el("div", { className: "chart", role: "img", ariaLabel: "The memory of each cluster's workers over time" }, samples.map((sample, i) => el("div", {
      title: `${clock(sample.at, timezone)}: ${size(top - total(sample.memory))} given back`,
      style: { left: percent((Date.parse(sample.at) - start) / span), width: `calc(${percent(lasts(i) / span)} + .5px)` },
    }, clusters.map((cluster) => el("span", { style: { height: percent((sample.memory[cluster] ?? 0) / top), background: colourOf(cluster) } }))))),
    legend([...clusters.map((cluster, i) => ({ text: `${cluster}, at most ${size(peaks[i])}`, colour: colourOf(cluster) })), { text: "given back", colour: "var(--free)" }]),
  ];
}

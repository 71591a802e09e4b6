import { el, size } from "./dom.js";

const mostRows = 500;

function table(headings, rows, ifEmpty) {
  if (rows.length === 0) return el("p", { className: "muted" }, ifEmpty);
  return el("table", {},
    el("thead", {}, el("tr", {}, headings.map((heading) => el("th", { scope: "col" }, heading)))),
    el("tbody", {}, rows.slice(0, mostRows).map((cells) => el("tr", {}, cells.map((cell) => el("td", {}, cell))))),
    rows.length > mostRows && el("caption", {}, `The first ${mostRows} of ${rows.length}`));
}

const shape = ({ cpus, memory }) => (cpus ? `${cpus} vCPU, ${size(memory)}` : "");
const time = (at) => new Date(at).toLocaleString(undefined, { weekday: "short", hour: "2-digit", minute: "2-digit", hourCycle: "h23" });

export function drawClasses(classes) {
  return table(["Class", "Size", "Fits", "Limited by", "Why not more"], classes.map((fit) => [
    fit.class, shape(fit.shape),
    el("b", { className: fit.fits > 0 ? "good" : "bad" }, fit.lastKnownFits === undefined ? fit.fits : `0 (was ${fit.lastKnownFits})`),
    fit.limitedBy, [fit.reason, ...fit.warnings].join(". "),
  ]), "No classes are known. They come from Omni, and from classFiles.");
}

export function drawMachines(machines) {
  return table(["Name", "Host", "Cluster", "Class", "Size", "State"], machines.map((m) => [
    m.count > 1 ? `${m.name} × ${m.count}` : m.name, m.host, m.controlPlane ? `${m.cluster} (control plane)` : m.cluster, m.class, shape(m.shape),
    m.error ? el("span", { className: "bad" }, `${m.state}: ${m.error}`) : m.state,
  ]), "Nothing takes room.");
}

export function drawReservations(reservations) {
  return table(["Room", "Cluster", "Until", "Note"], reservations.map((r) => [
    `${r.count} × ${r.class}`, r.cluster, time(r.expiresAt), r.note ?? r.names.join(", "),
  ]), "No room is held.");
}

const badIf = (isBad, text) => (isBad ? el("span", { className: "bad" }, text) : text);
const date = (at) => new Date(at).toLocaleDateString(undefined, { dateStyle: "medium" });
const dateAndTime = (at) => new Date(at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });

export function drawAdapters(clusters) {
  return table(["Cluster", "Adapter", "State", "Last heard"], clusters.filter((c) => c.adapter).map(({ name, adapter: a }) => [
    name, [a.kind, a.version].filter(Boolean).join(" "),
    badIf(a.state === "silent" || a.trouble, a.trouble ? "cannot scale" : a.state), a.heardAt ? dateAndTime(a.heardAt) : "never",
  ]), "No adapter has been heard.");
}

export function drawCredentials(credentials) {
  return table(["What", "Used by", "For", "Expires"], credentials.map((c) => [
    badIf(c.refused, c.refused ? `${c.name} (a change was refused)` : c.name), c.holder, c.host ?? c.clusters.join(", "),
    badIf(c.due, c.expiresAt ? date(c.expiresAt) : ""),
  ]), "No key or certificate is in use.");
}

// The events that were folded into one may have had other figures than the last.
function describeEvent({ message, firstMessage, repeats }) {
  if (!repeats) return message;
  return firstMessage ? `${message} (the last of ${repeats + 1} like it)` : `${message} (${repeats + 1} times)`;
}

export function drawEvents(events) {
  return table(["When", "What"], events.map((e) => [time(e.at), describeEvent(e)]), "Nothing has happened yet.");
}

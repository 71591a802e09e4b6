import { el, fill, size } from "./dom.js";
import { drawHost } from "./hosts.js";
import { drawAdapters, drawClasses, drawCredentials, drawEvents, drawMachines, drawReservations } from "./tables.js";
import { clock, drawUsage, drawWeek } from "./time.js";

const refreshEvery = 2000;
const main = document.querySelector("main");
const [signIn, signOut, tokenField, clusterField] = ["sign-in", "sign-out", "token", "cluster"].map((id) => document.getElementById(id));
let timer, lastAnswer, round = 0;

async function ask(path) {
  const token = sessionStorage.getItem("token");
  const reply = await fetch(`v1/${path}`, { headers: token ? { Authorization: `Bearer ${token}` } : {}, signal: AbortSignal.timeout(10_000) });
  const body = await reply.json();
  if (!reply.ok) throw Object.assign(new Error(body.detail), { status: reply.status });
  return body;
}

function describeDebt(cluster, debt, timezone) {
  // A debt without a host is of ready-made machines.
  const amount = debt.host ? size(debt.amount.memory) : "ready-made machines";
  const due = `${debt.overdue ? "since" : "by"} ${clock(debt.by, timezone)}`;
  const owed = `${cluster} owes ${amount} for ${debt.purpose}, ${due}: ${debt.machines.map((m) => m.name).join(", ")}`;
  return [owed, ...debt.staying.map((m) => `${m.name} stays: ${m.stays}`)].join(". ");
}

function alertsOf(capacity, clusters, forecast, freezes) {
  return [
    ...(capacity.warnings ?? []),
    capacity.omni?.stale && `Stale, so nothing is granted: ${capacity.omni.reason}`,
    ...capacity.hosts.flatMap((host) => [host.stale && `Stale, so nothing is granted: ${host.reason}`, ...host.warnings.map((warning) => `${host.name}: ${warning}`)]),
    ...freezes.map((f) => `Growth of ${[f.cluster, f.host].filter(Boolean).join(" on ")} is frozen${f.note ? `: ${f.note}` : ""}`),
    ...clusters.flatMap(({ name, debts }) => debts.map((debt) => describeDebt(name, debt, forecast.timezone))),
    ...forecast.warnings,
  ].filter(Boolean);
}

function drawAlerts(texts) {
  fill("alerts", texts.map((text) => el("p", { className: "alert" }, text)));
}

function draw([capacity, { machines }, { reservations }, { clusters }, forecast, usage, { events }, { freezes }, { credentials }]) {
  const chosen = clusterField.value;
  fill("cluster", el("option", { value: "" }, "anyone"), clusters.map(({ name }) => el("option", { value: name }, name)));
  clusterField.value = clusters.some(({ name }) => name === chosen) ? chosen : "";
  fill("clock", `${clock(forecast.periods[0].from, forecast.timezone)} ${forecast.timezone}`);
  drawAlerts(alertsOf(capacity, clusters, forecast, freezes));
  fill("hosts", capacity.hosts.map((host) => drawHost(host, machines)));
  fill("classes", drawClasses(capacity.classes));
  fill("week", drawWeek(forecast));
  fill("usage", drawUsage(usage, forecast.timezone));
  fill("machines", drawMachines(machines));
  fill("adapters", drawAdapters(clusters));
  fill("credentials", drawCredentials(credentials));
  fill("reservations", drawReservations(reservations));
  fill("events", drawEvents(events));
  lastAnswer = new Date();
  main.hidden = false;
  main.className = "";
  signIn.hidden = true;
}

// The token is forgotten, and with it all that it showed.
function askForToken(why) {
  sessionStorage.removeItem("token");
  for (const id of ["clock", "hosts", "cluster", "classes", "week", "usage", "machines", "adapters", "credentials", "reservations", "events"]) fill(id);
  drawAlerts(why ? [why] : []);
  main.hidden = signOut.hidden = true;
  signIn.hidden = false;
}

async function refresh() {
  clearTimeout(timer);
  const mine = ++round;
  signOut.hidden = !sessionStorage.getItem("token");
  try {
    const answers = await Promise.all([
      `capacity?cluster=${encodeURIComponent(clusterField.value)}`, "machines", "reservations?state=held", "clusters", "forecast", "usage", "events?limit=50", "freezes", "credentials",
    ].map(ask));
    if (mine !== round) return;
    draw(answers);
  } catch (error) {
    if (mine !== round) return;
    if (error.status === 401) return askForToken(!signOut.hidden && "The oracle does not know that token.");
    main.className = "stale";
    drawAlerts([`The oracle does not answer (${error.message}).${lastAnswer ? ` This is how things stood at ${lastAnswer.toLocaleTimeString()}.` : ""}`]);
  }
  if (!document.hidden) timer = setTimeout(refresh, refreshEvery);
}

signIn.addEventListener("submit", (event) => {
  event.preventDefault();
  // A header can carry only ASCII, so anything else must fail as a wrong token.
  sessionStorage.setItem("token", tokenField.value.trim().replace(/[^ -~]/g, "?"));
  tokenField.value = "";
  refresh();
});
signOut.addEventListener("click", () => {
  sessionStorage.removeItem("token");
  refresh();
});
clusterField.addEventListener("change", refresh);
document.addEventListener("visibilitychange", refresh);
refresh();

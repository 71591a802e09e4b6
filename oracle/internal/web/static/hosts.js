import { colourOf, el, legend, size } from "./dom.js";

function part(name, amount, colour, format = size) {
  return { amount, colour, text: `${name} ${format(amount)}` };
}

function bar(parts, className = "") {
  const shown = parts.filter(({ amount }) => amount > 0);
  const total = shown.reduce((sum, { amount }) => sum + amount, 0);
  return el("div", { className: `bar ${className}`, role: "img", ariaLabel: shown.map(({ text }) => text).join(", ") },
    shown.map(({ amount, colour, text }) => el("span", { title: text, style: { flexGrow: (100 * amount) / total, background: colour } })));
}

function promised(budget, format) {
  return [
    part("pending", budget.pending, "var(--pending)", format),
    part("held", budget.held, "var(--held)", format),
    part(budget.free < 0 ? "overcommitted" : "free", budget.free, "var(--free)", format),
  ];
}

function memoryParts({ name, memory }, machines) {
  const vms = machines.filter((m) => m.host === name && m.line === "vms");
  const owned = new Map();
  for (const m of vms) owned.set(m.cluster, (owned.get(m.cluster) ?? 0) + m.shape.memory);
  // The vms line also holds each VM's overhead.
  const overhead = Math.max(memory.vms - vms.reduce((sum, m) => sum + m.shape.memory, 0), 0);
  return [
    part("ARC floor", memory.arcFloor, "var(--arc)"),
    part("system", memory.systemReserve + memory.systemExcess + overhead, "var(--system)"),
    part("other VMs", owned.get(undefined) ?? 0, "var(--other)"),
    ...[...owned.keys()].filter(Boolean).sort().map((cluster) => part(cluster, owned.get(cluster), colourOf(cluster))),
    ...promised(memory),
  ];
}

function sideBar(title, parts) {
  return [el("div", { className: "muted" }, title), bar(parts)];
}

export function drawHost(host, machines) {
  const { memory, cpu } = host;
  const facts = host.asOf ? [host.version, `${size(memory.total)} of RAM`, memory.arc && `ARC now ${size(memory.arc)}`] : ["never read"];
  const ram = memoryParts(host, machines);
  return el("section", { className: host.stale ? "card stale" : "card" },
    el("h2", {}, host.name, " ", el("small", {}, facts.filter(Boolean).join(" · ")), host.stale && el("span", { className: "bad" }, " stale")),
    Boolean(host.asOf) && el("div", { className: "host" },
      el("div", {}, bar(ram, "ram"), legend(ram)),
      el("div", {},
        sideBar(`${cpu.free} of ${cpu.total} vCPUs free`, [part("VMs", cpu.vms, "var(--arc)", String), ...promised(cpu, String)]),
        host.pools.flatMap((pool) => sideBar(`${pool.name}: ${pool.problem ?? `${size(pool.free)} of ${size(pool.total)} free`}`, [
          part("used", pool.used + pool.vms, "var(--arc)"), part("kept free", pool.keepFree, "var(--system)"), ...promised(pool),
        ])))));
}

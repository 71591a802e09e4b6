// Each host's budget, with the figures of `headroom capacity`, and with clusters counted as `headroom explain` counts its holders.

import { claimMemory, freeze } from "./actions.js";
import { bar, legend, stripes } from "./bars.js";
import { drawCache } from "./day.js";
import { offer } from "./dialog.js";
import { bad, remark, section } from "./parts.js";
import { drawAge, freshnessOf } from "./readings.js";
import { html } from "./vendor/lit-html.js";
import { size, sum } from "./words.js";

/** @param {View} view */
export function drawHosts(view) {
  return section("hosts", "Hosts", view.capacity.hosts.map((host) => drawHost(view, host)));
}

/**
 * @param {View} view
 * @param {Host} host
 */
function drawHost(view, host) {
  const about = host.asOf ? [host.version, `${size(host.memory.total)} of RAM`] : [];
  return html`
    <article class="host ${freshnessOf(view, host)}">
      <h3>${host.name} <small>${about.filter(Boolean).join(" · ")}</small> ${drawAge(view, host)}</h3>
      ${host.asOf ? drawBudgets(view, host.name, host) : ""}
      ${host.nodes ? html`<div class="tiles">${host.nodes.map((node) => drawNode(view, host, node))}</div>` : ""}
      <p class="buttons">
        ${offer(view, "Claim memory", () => claimMemory(view, host), `on ${host.name}`)}
        ${offer(view, "Freeze", () => freeze(view, { host: host.name }), host.name)}
      </p>
    </article>`;
}

/**
 * @param {View} view
 * @param {Host} host
 * @param {Schemas["Node"]} node
 */
function drawNode(view, host, node) {
  return html`
    <div class="node">
      <h4>Node ${node.name} ${node.problem ? bad(node.problem) : ""}</h4>
      ${node.memory.total ? drawBudgets(view, `${host.name}/${node.name}`, node) : ""}
      ${node.devices.map(({ name, free, total }) => html`<p>Device ${name}: ${free} of ${total} free</p>`)}
    </div>`;
}

/**
 * @param {View} view
 * @param {string} key The host's name, or host/node.
 * @param {Pick<Host, "memory" | "cpu" | "pools" | "nodes">} budgets
 */
function drawBudgets(view, key, { memory, cpu, pools, nodes }) {
  const parts = memoryParts(view, key, memory);
  const free = freePart(memory.free, size);
  const hasCache = !nodes && memory.arcFloor > 0;
  return html`
    <div class=${hasCache ? "budgets" : ""}>
      <div>
        ${bar([...parts, free], { capacity: memory.total, isTall: true })}
        ${legend([...parts.filter(({ amount }) => amount > 0), free])}
        ${remark(`Charged: ${size(memory.vms)} for VMs, ${size(memory.pending)} pending and ${size(memory.held)} held, each with its overhead.`)}
        ${drawSideBar("vCPUs", cpu, [part("VMs", cpu.vms, "var(--arc)", String)], String)}
        ${pools.map(drawPool)}
      </div>
      ${hasCache ? html`<div>${drawCache(view, key, memory)}</div>` : ""}
    </div>`;
}

/**
 * @param {string} name
 * @param {number} amount
 * @param {string} colour
 * @param {(amount: number) => string} [format]
 * @returns {Part}
 */
function part(name, amount, colour, format = size) {
  return { amount, colour, text: `${name} ${format(amount)}` };
}

/**
 * What is overcommitted takes no part of a bar, which stripes it instead.
 * @param {number} free
 * @param {(amount: number) => string} format
 * @returns {Part}
 */
function freePart(free, format) {
  return free < 0 ? { amount: 0, colour: stripes, text: `overcommitted by ${format(-free)}` } : part("free", free, "var(--free)", format);
}

/**
 * @param {View} view
 * @param {string} key
 * @param {Schemas["MemoryBudget"]} memory
 */
function memoryParts(view, key, memory) {
  const { clusters, otherVMs, otherHolds } = view.owners[key];
  const unplaced = memory.vms + memory.pending + memory.held - sum([...Object.values(clusters), otherVMs, otherHolds]);
  return [
    part("ARC floor", memory.arcFloor, "var(--arc)"),
    part("system", memory.systemReserve, "var(--system)"),
    part("more in use or kept free by ZFS", memory.systemExcess, "var(--excess)"),
    part("other VMs", otherVMs, "var(--other)"),
    ...Object.entries(clusters).map(([cluster, amount]) => part(cluster, amount, view.colourOf(cluster))),
    part("other holds and claims", otherHolds, "var(--held)"),
    part("machines that may be on any node", unplaced, "var(--warn)"),
    part("set aside for nodes that fail", memory.setAside ?? 0, "var(--lent)"),
  ];
}

/** @param {Schemas["PoolBudget"]} pool */
function drawPool(pool) {
  if (pool.problem) return html`<p>Pool ${pool.name}: ${bad(pool.problem)}</p>`;
  const taken = [part("used", pool.used, "var(--arc)"), part("kept free", pool.keepFree, "var(--system)"), part("VMs", pool.vms, "var(--other)")];
  return drawSideBar(`Pool ${pool.name}`, pool, taken, size);
}

/**
 * @param {string} title
 * @param {{total: number, pending: number, held: number, free: number}} budget
 * @param {Part[]} taken
 * @param {(amount: number) => string} format
 */
function drawSideBar(title, { total, pending, held, free }, taken, format) {
  const last = freePart(free, format);
  const parts = [...taken, part("pending", pending, "var(--excess)", format), part("held", held, "var(--held)", format), last];
  const left = free < 0 ? bad(`${last.text}, of ${format(total)}`) : `${format(free)} of ${format(total)} free`;
  return html`<p>${title}: ${left}</p>${bar(parts, { capacity: total })}`;
}

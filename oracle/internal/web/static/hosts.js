// Each host's budget, with the figures of `headroom capacity`, and with clusters counted as `headroom explain` counts its holders.

import { claimMemory, freeze } from "./actions.js";
import { bar, legend, stripes } from "./bars.js";
import { drawCache } from "./day.js";
import { offer } from "./dialog.js";
import { bad, remark, section } from "./parts.js";
import { drawAge, freshnessOf } from "./readings.js";
import { html } from "./vendor/lit-html.js";
import { size } from "./words.js";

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
      ${host.asOf ? drawBudgets(view, host) : ""}
      <p class="buttons">
        ${offer(view, "Claim memory", () => claimMemory(view, host.name), `on ${host.name}`)}
        ${offer(view, "Freeze", () => freeze(view, { host: host.name }), host.name)}
      </p>
    </article>`;
}

/**
 * @param {View} view
 * @param {Host} host
 */
function drawBudgets(view, host) {
  const { memory, cpu } = host;
  const parts = memoryParts(view, host);
  const free = freePart(memory.free, size);
  return html`
    <div class="budgets">
      <div>
        ${bar([...parts, free], { capacity: memory.total, isTall: true })}
        ${legend([...parts.filter(({ amount }) => amount > 0), free])}
        ${remark(`Charged: ${size(memory.vms)} for VMs, ${size(memory.pending)} pending and ${size(memory.held)} held, each with its overhead.`)}
        ${drawSideBar("vCPUs", cpu, [part("VMs", cpu.vms, "var(--arc)", String)], String)}
        ${host.pools.map(drawPool)}
      </div>
      <div>${drawCache(view, host)}</div>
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
 * @param {Host} host
 */
function memoryParts(view, { name, memory }) {
  const { clusters, otherVMs, otherHolds } = view.owners[name];
  return [
    part("ARC floor", memory.arcFloor, "var(--arc)"),
    part("system", memory.systemReserve, "var(--system)"),
    part("more in use or kept free by ZFS", memory.systemExcess, "var(--excess)"),
    part("other VMs", otherVMs, "var(--other)"),
    ...Object.entries(clusters).map(([cluster, amount]) => part(cluster, amount, view.colourOf(cluster))),
    part("other holds and claims", otherHolds, "var(--held)"),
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

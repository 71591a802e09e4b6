// All that takes room, with whatever is in trouble first.

import { choose, valueOf } from "./address.js";
import { duration } from "./clock.js";
import { bad, lines, longTable, remark, section } from "./parts.js";
import { freshnessOf, sourceOf } from "./readings.js";
import { html } from "./vendor/lit-html.js";
import { placeOf, shapeOf } from "./words.js";

/** @param {View} view */
export function drawMachines(view) {
  const filter = view.address.machines;
  const found = view.machines.filter((machine) => matches(machine, filter)).sort((a, b) => rank(a) - rank(b));
  const none = remark(filter ? "No machine matches." : "Nothing takes room.");
  /** @param {Event} event */
  const find = (event) => choose({ machines: valueOf(event) });
  return section("machines", "Machines", html`
    <div class="fields">
      <label>Find <input type="search" size="28" placeholder="name, host, class or state" .value=${filter} @input=${find}></label>
    </div>
    ${found.length ? longTable(view, "machines", columns(view), found) : none}`);
}

/**
 * A list of machines, each with its owner and size.
 * @param {Machine[]} machines
 */
export function drawMachineNames(machines) {
  /** @param {Machine} machine */
  const about = ({ cluster, shape }) => [cluster, shapeOf(shape)].filter(Boolean).join(", ");
  return html`<ul class="names">${machines.map((machine) => html`<li>${nameOf(machine)} <span class="muted">(${about(machine)})</span></li>`)}</ul>`;
}

/**
 * Holds and claims have only an ID for a name. A VM's name has no spaces, so it may wrap after each underscore.
 * @param {Machine} machine
 */
function nameOf({ name, count, state, reservation, class: className }) {
  if (name === reservation) return `hold of ${count} × ${className}`;
  if (state === "claimed") return "a claim's memory";
  return [name.split(/(?<=_)/).map((word) => html`${word}<wbr>`), count > 1 ? ` × ${count}` : ""];
}

/**
 * The filter "cluster:NAME" takes exactly that cluster's machines.
 * @param {Machine} machine
 * @param {string} filter
 */
function matches(machine, filter) {
  if (filter.startsWith("cluster:")) return filter === `cluster:${machine.cluster}`;
  const text = [machine.name, placeOf(machine), machine.cluster, machine.class, machine.state].join("\n");
  return text.toLowerCase().includes(filter.trim().toLowerCase());
}

/** @param {Machine} machine */
function rank(machine) {
  if (machine.error || machine.state === "failed") return 0;
  const isQuiet = machine.state === "running" && !machine.handover && !machine.stays;
  return isQuiet ? 2 : 1;
}

/**
 * @param {View} view
 * @returns {Column<Machine>[]}
 */
function columns(view) {
  return [
    { title: "Name", cell: nameOf },
    { title: "Host", width: "narrow", cell: (machine) => placeOf(machine) },
    { title: "Cluster", width: "medium", cell: (machine) => (machine.controlPlane ? `${machine.cluster} (control plane)` : machine.cluster) },
    { title: "Class", width: "narrow", cell: (machine) => machine.class },
    { title: "Size", width: "medium", cell: (machine) => shapeOf(machine.shape) },
    { title: "State", cell: (machine) => drawState(view, machine) },
  ];
}

/**
 * @param {View} view
 * @param {Machine} machine
 */
function drawState(view, machine) {
  const { error, handover, stays, outdated } = machine;
  const state = stateOf(view, machine);
  return lines([error ? bad(`${state}: ${error}`) : state, handover, stays && `stays: ${stays}`, outdated && `outdated: ${outdated}`]);
}

/**
 * An old reading says only what the state was. The oracle knows its own reservations without any.
 * @param {View} view
 * @param {Machine} machine
 */
function stateOf(view, machine) {
  const source = sourceOf(view, machine);
  if (machine.line === "held" || freshnessOf(view, source) === "fresh") return machine.state;
  return source.asOf ? `unknown, was ${machine.state} ${duration(view.time.age(source.asOf))} ago` : "unknown";
}

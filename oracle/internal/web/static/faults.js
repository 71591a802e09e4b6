// The concerns that come from something being broken, the gravest first.

import { linkTo } from "./address.js";
import { duration } from "./clock.js";
import { code } from "./parts.js";
import { html } from "./vendor/lit-html.js";
import { counted, listed, sentence, sum } from "./words.js";

/**
 * @param {View} view
 * @returns {Concern[]}
 */
export function faultsOf(view) {
  const { capacity, forecast } = view;
  return [
    ...(capacity.warnings ?? []).map((text) => warning(text)),
    ...staleSources(view),
    ...failedMachines(view),
    ...stuckMachines(view),
    ...view.clusters.flatMap((cluster) => adapterFaults(view, cluster)),
    ...view.credentials.flatMap((key) => keyFaults(view, key)),
    ...capacity.hosts.flatMap(hostWarnings),
    ...forecast.warnings.map((text) => warning(text, "Terms")),
  ];
}

/**
 * The oracle's warnings say what is wrong, and after a colon what to do or why.
 * @param {string} text
 * @param {string} [subject]
 * @returns {Concern}
 */
function warning(text, subject) {
  const [what, ...rest] = text.split(": ");
  return { level: "wrong", title: subject ? `${subject}: ${what}` : sentence(what), next: rest.length ? sentence(rest.join(": ")) : "" };
}

/** @param {Host} host */
function hostWarnings(host) {
  const problems = host.pools.flatMap((pool) => pool.problem ?? []);
  return [...host.warnings, ...problems].map((text) => warning(text, `Host ${host.name}`));
}

/**
 * @param {View} view
 * @returns {Concern[]}
 */
function staleSources({ capacity }) {
  const sources = [{ ...capacity.omni, name: "Omni" }, ...capacity.hosts.map((host) => ({ ...host, name: `host ${host.name}` }))];
  return sources.filter((source) => source.stale).map(({ name, reason }) => ({
    level: "wrong",
    title: `Stale, so nothing is granted: ${name}`,
    details: [reason && sentence(reason)],
    next: html`Check that it is up, and that the oracle can reach it. ${code("headroom doctor")} tests the connection and the key.`,
  }));
}

/**
 * Such as "Machine a of dev" or "7 machines of dev".
 * @param {Machine[]} machines All of one cluster.
 */
function subjectOf(machines) {
  const count = sum(machines.map((machine) => machine.count));
  const { name, cluster } = machines[0];
  const text = count === 1 ? `Machine ${name}` : counted(count, "machine");
  return { text: cluster ? `${text} of ${cluster}` : text, has: count === 1 ? "has" : "have" };
}

/**
 * @param {Machine[]} machines
 * @param {string} filter What finds them in the list of machines.
 */
function namesOf(machines, filter) {
  if (machines.length === 1) return "";
  return html`<a href=${linkTo({ machines: filter, go: "machines" })}>${listed(machines.map((machine) => machine.name))}</a>`;
}

/**
 * The failures of one cluster make one concern, since a broken class fails many machines alike.
 * @param {View} view
 * @returns {Concern[]}
 */
function failedMachines({ machines }) {
  const failed = machines.filter((machine) => machine.state === "failed");
  return [...Map.groupBy(failed, (machine) => machine.cluster).values()].map((group) => {
    const { text, has } = subjectOf(group);
    const errors = [...new Set(group.map((machine) => machine.error))];
    return {
      level: "wrong",
      title: `${text} ${has} failed`,
      details: [namesOf(group, "failed"), ...errors.slice(0, 3)],
      next: "Mend that cause, on which the provider's log has more. A failed machine keeps its room until it starts or is removed in Omni.",
    };
  });
}

/**
 * @param {View} view
 * @returns {Concern[]}
 */
function stuckMachines({ stuck, time }) {
  return [...Map.groupBy(stuck, (machine) => `${machine.state} ${machine.cluster}`).values()].map((group) => {
    const { text, has } = subjectOf(group);
    const { state } = group[0];
    const shortest = Math.min(...group.map((machine) => time.age(machine.inStateSince)));
    return {
      level: "wrong",
      title: `${text} ${has} been stuck for ${duration(shortest)}, in the state ${state}`,
      details: [namesOf(group, state)],
      next: "Check that the provider runs and is connected to Omni, and see its log. A stuck machine keeps its room.",
    };
  });
}

/**
 * @param {View} view
 * @param {Cluster} cluster
 * @returns {Concern[]}
 */
function adapterFaults({ time }, { name, adapter }) {
  if (adapter?.state === "silent") {
    const heard = adapter.heardAt ? `It was last heard ${time.countdownToInstant(adapter.heardAt)}.` : "It has never been heard.";
    return [{
      level: "wrong",
      title: `The adapter of ${name} is silent`,
      details: [`${heard} The cluster neither grows nor gives room back.`],
      next: html`Start it, or see its log. If it was stopped on purpose, run ${code(`headroom forget-adapter ${name}`)}.`,
    }];
  }
  if (!adapter?.trouble) return [];
  return [{
    level: "wrong",
    title: `The adapter of ${name} cannot scale it`,
    details: [sentence(adapter.trouble)],
    next: html`See the adapter's log, or run it with ${code("--check")}.`,
  }];
}

/**
 * @param {View} view
 * @param {Key} key
 * @returns {Concern[]}
 */
function keyFaults({ time }, key) {
  const holder = key.holder === "oracle" ? "the oracle" : `the ${key.holder} adapter of ${listed(key.clusters)}`;
  const subject = key.host ? `${key.name} for host ${key.host}` : `${key.name} of ${holder}`;
  /** @type {Concern[]} */
  const concerns = [];
  if (key.due && key.expiresAt) {
    const expires = time.age(key.expiresAt) > 0 ? "expired" : "expires";
    concerns.push({ level: "wrong", title: `The ${subject} ${expires} on ${time.date(key.expiresAt)}`, next: sentence(key.advice ?? "renew it") });
  }
  if (key.refused) {
    concerns.push({
      level: "wrong",
      title: `A new ${subject} was refused`,
      details: [sentence(key.refused)],
      next: "Correct its file. Until then, the one before stays in use.",
    });
  }
  return concerns;
}

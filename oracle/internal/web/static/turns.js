// The concerns that come from clusters taking turns: who waits, who owes, and what has just changed hands.

import { endClaim, unfreeze } from "./actions.js";
import { linkTo, linkToExplain } from "./address.js";
import { minute } from "./clock.js";
import { offer } from "./dialog.js";
import { code } from "./parts.js";
import { html } from "./vendor/lit-html.js";
import { counted, kindOf, listed, purposeOf, scopeOf, sentence, size, sum } from "./words.js";

/** A debt that is due at once gets this long before a person is needed, as it does before a notification. */
const handoverGrace = 5 * minute;
/** A debt can be paid in seconds, so its outcome stays readable for this long. */
const newsLasts = 15 * minute;

/**
 * @param {View} view
 * @returns {Concern[]}
 */
export function turnsOf(view) {
  return [
    ...view.clusters.flatMap((cluster) => waitingPods(view, cluster)),
    ...view.clusters.flatMap((cluster) => cluster.debts.map((debt) => owed(view, cluster, debt))),
    ...view.claims.filter((claim) => !claim.met).map((claim) => waitingClaim(view, claim)),
    ...view.freezes.map((freeze) => frozen(view, freeze)),
    ...machinesOnTheirWay(view),
    ...handovers(view),
  ];
}

/**
 * @param {View} view
 * @param {Cluster} cluster
 * @returns {Concern[]}
 */
function waitingPods(view, { name, demand }) {
  const wants = view.wants.filter((want) => want.cluster === name);
  if (wants.length === 0) return [];
  const unmet = wants.filter((want) => want.fit.fits < want.count);
  /** @param {Debt} debt */
  const isComing = (debt) => debt.enforced && debt.creditors.includes(name);
  const debtors = view.clusters.filter((other) => other.debts.some(isComing)).map((debtor) => debtor.name);

  const [{ fit, count }] = wants;
  const link = wants.length === 1 && fit.class ? linkToExplain(fit.class, name, count) : linkTo({ waiting: name });
  const why = html`<a href=${link}>See why they wait, and what would help.</a>`;
  const since = demand?.since ? `, since ${view.time.countdownToInstant(demand.since)}` : "";
  const title = `Pods of ${name} wait for ${wants.map((want) => `${want.count} × ${kindOf(want.fit)}`).join(" + ")}${since}`;
  const details = unmet.map((want) => `There is room for ${want.fit.fits} × ${kindOf(want.fit)}: ${want.fit.reason}.`);

  if (unmet.length === 0) return [{ level: "busy", title, next: "The room is there. If no machine appears within a minute, see the autoscaler's log." }];
  if (debtors.length > 0) return [{ level: "busy", title, details, next: html`Room is coming back from ${listed(debtors)}. ${why}` }];
  if (unmet.every((want) => want.intended)) return [{ level: "busy", title, details, next: html`The terms mean them to wait. ${why}` }];
  return [{ level: "wrong", title, details, next: why }];
}

/**
 * @param {View} view
 * @param {Cluster} cluster
 * @param {Debt} debt
 * @returns {Concern}
 */
function owed(view, cluster, debt) {
  const amount = debt.host ? `${size(debt.amount.memory)} on ${debt.host}` : counted(debt.machines.length, "ready-made machine");
  const names = debt.machines.map((machine) => (machine.handover ? `${machine.name} (${machine.handover})` : machine.name));
  return {
    title: `${cluster.name} owes ${amount} for ${debt.purpose}`,
    details: [
      `${debt.overdue ? "Due since" : "Due"} ${view.time.countdown(debt.by)}: ${listed(names)}.`,
      ...debt.staying.map((machine) => `${machine.name} stays: ${machine.stays}.`),
    ],
    ...nextForDebt(view, cluster, debt),
  };
}

/**
 * @param {View} view
 * @param {Cluster} cluster
 * @param {Debt} debt
 * @returns {Pick<Concern, "level" | "next">}
 */
function nextForDebt({ time }, { name, adapter }, debt) {
  if (!debt.enforced) {
    return {
      level: "wrong",
      next: html`Nothing is drained for this. Add ${code(debt.reason)} to the ${code("reclaim")} of ${name}, or remove such a machine yourself.`,
    };
  }
  if (!adapter || adapter.state === "silent" || adapter.state === "stopped") {
    return { level: "wrong", next: `No adapter of ${name} is heard, so nothing is drained. Start one, or remove such a machine yourself.` };
  }
  const overdueFor = (time.now - Date.parse(debt.by)) / (time.speed || 1);
  if (overdueFor > handoverGrace) {
    return { level: "wrong", next: debt.staying.length ? "Clear what keeps a machine, so that it can go." : "This is slow. See the adapter's log." };
  }
  const next = debt.staying.length ? "Its adapter takes another machine in place of each that stays." : "Its adapter empties and removes what is owed.";
  return { level: "busy", next };
}

/**
 * @param {View} view
 * @param {Claim} claim
 * @returns {Concern}
 */
function waitingClaim(view, claim) {
  return {
    level: "busy",
    title: `The claim to ${purposeOf(claim)} is not met yet`,
    details: [claim.waiting && sentence(claim.waiting), ...(claim.warnings ?? []).map(sentence)],
    next: html`${claim.cluster ? "Its machines can start" : "Start your VM"} once it is met. ${offer(view, "End claim", () => endClaim(claim))}`,
  };
}

/**
 * @param {View} view
 * @param {Freeze} freeze
 * @returns {Concern}
 */
function frozen(view, freeze) {
  const lifted = freeze.fromFile ? "it is taken out of the configuration" : "an admin lifts it";
  return {
    level: "busy",
    title: `Growth of ${scopeOf(freeze)} is frozen`,
    details: [freeze.note],
    next: html`It lasts until ${freeze.until ? view.time.countdownToInstant(freeze.until) : lifted}.
      ${freeze.fromFile ? "" : offer(view, "Unfreeze", () => unfreeze(view, freeze))}`,
  };
}

/**
 * @param {View} view
 * @returns {Concern[]}
 */
function machinesOnTheirWay({ machines, stuck }) {
  const stuckNames = new Set(stuck.map((machine) => machine.name));
  /** @type {[string, string[]][]} */
  const ways = [["being built", ["wanted", "provisioning"]], ["being removed", ["removing"]]];
  return ways.flatMap(([way, states]) => {
    const moving = machines.filter((machine) => states.includes(machine.state) && !stuckNames.has(machine.name));
    const count = sum(moving.map((machine) => machine.count));
    if (count === 0) return [];
    return { level: "busy", title: `${counted(count, "machine")} ${way}: ${listed(moving.map((machine) => machine.name))}` };
  });
}

/**
 * @param {View} view
 * @returns {Concern[]}
 */
function handovers({ handovers, time }) {
  const recent = handovers.filter((event) => time.age(event.at) < newsLasts);
  if (recent.length === 0) return [];
  return [{ level: "done", title: "The last handovers", details: recent.map((event) => `${time.formatInstant(event.at)}: ${event.message}.`) }];
}

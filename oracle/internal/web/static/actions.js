// What an admin can do. Each action asks for its fields, previews its effect, and then makes one call.

import { drawMachineNames } from "./machines.js";
import { call, Failure } from "./oracle.js";
import { classNames, clusterNames, hostNames, options } from "./parts.js";
import { html } from "./vendor/lit-html.js";
import { listed, purposeOf, scopeOf, sentence } from "./words.js";

/** @typedef {{className?: string, cluster?: string, count?: number}} Suggestion What the fields start with. */

/**
 * The fields that are filled in, as the body of a request.
 * @param {FormData} form
 * @returns {Record<string, string | number>}
 */
function bodyOf(form) {
  const filled = [...form].map(([name, value]) => [name, String(value).trim()]).filter(([, value]) => value);
  return Object.fromEntries(filled.map(([name, value]) => [name, name === "count" ? Number(value) : value]));
}

/**
 * @param {string} label
 * @param {string} name
 * @param {Markup} choices
 */
const select = (label, name, choices) => html`<label>${label} <select name=${name}>${choices}</select></label>`;

/**
 * @param {string} label
 * @param {string} name
 * @param {{value?: string, hint?: string, isOptional?: boolean}} settings
 */
function input(label, name, { value = "", hint = "", isOptional = false }) {
  return html`
    <label>
      <span>${label} <span class="muted">${hint}</span></span>
      <input name=${name} value=${value} ?required=${!isOptional} autocomplete="off" autocapitalize="off">
    </label>`;
}

/**
 * @param {string} label
 * @param {number} count
 */
const countField = (label, count) => html`<label>${label} <input name="count" type="number" min="1" value=${count} required></label>`;

const noteField = input("Note", "note", { hint: "(optional)", isOptional: true });

/** @param {View} view */
function claimTimeFields({ time }) {
  return [
    input("Starts", "from", { hint: `(now, or such as 22:00 in ${time.timezone})`, isOptional: true }),
    input("Lasts", "ttl", { value: "2h", hint: "(such as 2h, or until 09:00 or 2027-01-31 18:00)" }),
    noteField,
  ];
}

/**
 * @param {View} view
 * @param {Host} host
 * @returns {Action}
 */
export function claimMemory(view, { name, nodes }) {
  const fields = [
    select("Host", "host", options([name], name)),
    nodes && select("Node", "node", options(nodes.map((node) => node.name), "", "any that has room")),
    input("Memory", "memory", { hint: "(such as 16Gi)" }),
    claimTimeFields(view),
  ];
  return { title: "Claim memory for a VM of your own", verb: "Claim", fields, plan: (form) => planClaim(view, form) };
}

/**
 * @param {View} view
 * @param {Suggestion} suggestion
 * @returns {Action}
 */
export function claimMachines(view, { className = "", cluster = "", count = 1 }) {
  const fields = [
    select("Cluster", "cluster", options(clusterNames(view), cluster)),
    select("Class", "class", options(classNames(view), className)),
    countField("Machines in all, with those that it has", count),
    claimTimeFields(view),
  ];
  return { title: "Claim machines for a cluster", verb: "Claim", fields, plan: (form) => planClaim(view, form) };
}

/**
 * @param {View} view
 * @param {FormData} form
 * @returns {Plan}
 */
function planClaim({ time }, form) {
  const { ttl, ...rest } = bodyOf(form);
  const lasts = String(ttl ?? "");
  /** @type {Record<string, string | number>} */
  let body = lasts.includes(":") ? { ...rest, until: lasts.replace(/^until\s*/i, "") } : { ...rest, ttl };
  /** @param {Claim} claim */
  const describe = (claim) => `${purposeOf(claim)}, from ${time.formatInstant(claim.from)} until ${time.countdownToInstant(claim.until)}`;
  /**
   * @param {Claim} claim
   * @returns {Preview}
   */
  const previewOf = (claim) => {
    const warnings = claim.warnings ?? [];
    const drained = html`<p><b>These would be drained and removed:</b></p>${drawMachineNames(claim.drains)}`;
    const says = html`
      <p>This claims ${describe(claim)}.</p>
      ${claim.drains.length ? drained : html`<p><b>As things stand, nothing would be drained.</b></p>`}
      ${warnings.map((warning) => html`<p class="alert">${sentence(warning)}</p>`)}`;
    // The figures in a warning move on by themselves.
    return { says, effects: [...claim.drains.map((machine) => machine.name), ...warnings.map((warning) => warning.replace(/\d/g, ""))] };
  };
  /** @param {Claim} claim */
  const outcomeOf = (claim) => `The claim to ${describe(claim)} is ${claim.met ? "met" : "made. The top of the page shows it until it is met"}.`;
  const newClaim = watchFor(async () => {
    /** @type {Schemas["ClaimList"]} */
    const { claims } = await call("GET", "v1/claims");
    return claims.filter((claim) => claim.cluster === body.cluster && claim.class === body.class && claim.note === body.note);
  });
  return {
    async preview() {
      /** @type {Claim} */
      const claim = await call("POST", "v1/claims?dryRun=true", { body });
      // A time of day would mean tomorrow once it has passed, and the oracle might choose another node.
      body = { ...body, ...(body.from && { from: claim.from }), ...(body.until && { until: claim.until }), ...(claim.node && { node: claim.node }) };
      await newClaim();
      return previewOf(claim);
    },
    findOutcome: () => newClaim().then((claim) => claim && outcomeOf(claim)),
    carryOut: async (key) => outcomeOf(await call("POST", "v1/claims", { body, key })),
  };
}

/**
 * Returns a function that finds what a list has gained since that function was first called.
 * @template {{id: string}} Item
 * @param {() => Promise<Item[]>} list
 * @returns {() => Promise<Item | undefined>}
 */
function watchFor(list) {
  /** @type {string[] | undefined} */
  let before;
  return async () => {
    const items = await list();
    const known = (before ??= items.map(({ id }) => id));
    return items.find(({ id }) => !known.includes(id));
  };
}

/**
 * @param {View} view
 * @param {Suggestion} suggestion
 * @returns {Action}
 */
export function hold(view, { className = "", cluster = "", count = 1 }) {
  const fields = [
    select("Class", "class", options(classNames(view), className)),
    countField("Machines", count),
    select("For", "cluster", options(clusterNames(view), cluster, "no cluster")),
    input("Lasts", "ttl", { value: "1h", hint: "(such as 10m or 48h)" }),
    noteField,
  ];
  return { title: "Hold room", verb: "Hold", fields, plan: (form) => planHold(view, form) };
}

/**
 * @param {View} view
 * @param {FormData} form
 * @returns {Plan}
 */
function planHold({ time }, form) {
  const body = bodyOf(form);
  /** @param {Reservation} held */
  const describe = (held) => `${held.count} × ${held.class} until ${time.countdownToInstant(held.expiresAt)}`;
  const newHold = watchFor(async () => {
    /** @type {Schemas["ReservationList"]} */
    const { reservations } = await call("GET", "v1/reservations?state=held");
    return reservations.filter((held) => held.kind === "hold" && held.class === body.class && held.count === body.count && held.note === body.note);
  });
  return {
    async preview() {
      const held = describe(await call("POST", "v1/reservations?dryRun=true", { body }));
      await newHold();
      return { says: html`<p>This holds room for ${held}.</p><p><b>That room is free now, so nothing is drained for it.</b></p>`, effects: [] };
    },
    findOutcome: () => newHold().then((held) => held && `Room is held for ${describe(held)}.`),
    carryOut: async (key) => `Room is held for ${describe(await call("POST", "v1/reservations", { body, key }))}.`,
  };
}

/**
 * @param {View} view
 * @param {{host?: string, cluster?: string}} suggestion
 * @returns {Action}
 */
export function freeze(view, { host = "", cluster = "" }) {
  const fields = [
    select("Cluster", "cluster", options(clusterNames(view), cluster, "every cluster")),
    select("Host", "host", options(hostNames(view), host, "every host")),
    input("Lasts", "ttl", { hint: "(such as 2h, or empty for until it is lifted)", isOptional: true }),
    noteField,
  ];
  return { title: "Freeze growth", verb: "Freeze", fields, plan: planFreeze };
}

/**
 * A freeze has no dry run, so its fields are checked here.
 * @param {FormData} form
 * @returns {Plan}
 */
function planFreeze(form) {
  const body = /** @type {Schemas["FreezeRequest"]} */ (bodyOf(form));
  const scope = scopeOf(body);
  const outcome = `Growth of ${scope} is frozen.`;
  const newFreeze = watchFor(async () => {
    /** @type {Schemas["FreezeList"]} */
    const { freezes } = await call("GET", "v1/freezes");
    return freezes.filter(({ host, cluster, note }) => host === body.host && cluster === body.cluster && note === body.note);
  });
  return {
    async preview() {
      if (!scope) throw new Failure("a freeze needs a host, a cluster or both: choose one", "invalid");
      if (body.ttl && !/^(\d+(\.\d+)?[hms])+$/.test(body.ttl)) throw new Failure(`"${body.ttl}" is no duration: write it like 90m or 2h`, "invalid");
      await newFreeze();
      const says = html`
        <p>This stops the growth of ${scope} ${body.ttl ? `for ${body.ttl}` : "until it is lifted"}. Pods that need a new machine will wait.</p>
        <p><b>Nothing is drained for it.</b></p>`;
      return { says, effects: [] };
    },
    findOutcome: () => newFreeze().then((made) => made && outcome),
    carryOut: () => call("POST", "v1/freezes", { body }).then(() => outcome),
  };
}

/**
 * An action that ends something, and so has no fields.
 * @param {{verb: string, path: string, id: string, says: string, outcome: string}} ending
 * @returns {Action}
 */
function end({ verb, path, id, says, outcome }) {
  /** @type {Plan} */
  const plan = {
    preview: async () => ({ says: html`<p>${says}</p>`, effects: [] }),
    // To end something twice does no harm.
    findOutcome: async () => undefined,
    carryOut: () => call("DELETE", `${path}/${encodeURIComponent(id)}`).then(() => outcome),
  };
  return { title: verb, verb, plan: () => plan };
}

/** @param {Reservation} held */
export function release({ id, count, class: className, cluster, note }) {
  const which = `${count} × ${className} for ${cluster ?? "no cluster"}${note ? ` (${note})` : ""}`;
  const says = `This gives up the hold of ${which}, and any cluster can then take its room. Nothing is drained for it.`;
  return end({ verb: "Release", path: "v1/reservations", id, says, outcome: "The room is released." });
}

/** @param {Claim} claim */
export function endClaim(claim) {
  const effect = claim.cluster
    ? `What ${claim.cluster} has beyond its own terms then counts as borrowed, and may be drained if it is owed.`
    : "Any cluster can then take that room. Nothing is drained for it.";
  const says = `This ends the claim to ${purposeOf(claim)}. ${effect}`;
  return end({ verb: "End claim", path: "v1/claims", id: claim.id, says, outcome: "The claim has ended." });
}

/**
 * @param {View} view
 * @param {Freeze} lifted
 */
export function unfreeze({ freezes }, lifted) {
  /** @param {Freeze} other */
  const overlaps = (other) => [[other.host, lifted.host], [other.cluster, lifted.cluster]].every(([a, b]) => !a || !b || a === b);
  const remaining = freezes.filter((other) => other.id !== lifted.id && overlaps(other)).map(scopeOf);
  const effect = remaining.length
    ? `The freeze of ${listed(remaining)} stays in force.`
    : "Its waiting pods can then get room, which other clusters may come to owe.";
  const says = `This lifts the freeze of ${scopeOf(lifted)}. ${effect}`;
  return end({ verb: "Unfreeze", path: "v1/freezes", id: lifted.id, says, outcome: "The freeze is lifted." });
}

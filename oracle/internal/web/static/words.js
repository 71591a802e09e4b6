// Figures and lists in words, as the command line writes them.

// Go rounds a half to the even digit, and sizes such as 4.25 GiB are common.
const oneDecimal = new Intl.NumberFormat("en", { maximumFractionDigits: 1, roundingMode: "halfEven", useGrouping: false });
const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
const mostNamed = 5;

/** @param {number} bytes */
export function size(bytes) {
  let unit = 0;
  for (; Math.abs(bytes) >= 1024 && unit < units.length - 1; unit++) bytes /= 1024;
  return `${oneDecimal.format(bytes)} ${units[unit]}`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** @param {Shape} shape */
export const shapeOf = ({ cpus, memory }) => (cpus ? `${counted(cpus, "vCPU")}, ${size(memory)}` : size(memory));

/**
 * A class's name, or the size of a shape that is no class.
 * @param {Fit} fit
 */
export const kindOf = (fit) => fit.class ?? `(${shapeOf(fit.shape)})`;

/**
 * Leaves out the resources of which there is none.
 * @param {Amount} amount
 */
export function amountOf({ memory, cpus, disk }) {
  const parts = [memory > 0 && `${size(memory)} of memory`, cpus > 0 && counted(cpus, "vCPU"), disk > 0 && `${size(disk)} of disk`];
  return parts.filter(Boolean).join(", ");
}

/**
 * Such as "8 etl + 1 gpu".
 * @param {Record<string, number>} [byClass]
 */
export function termsOf(byClass = {}) {
  return Object.entries(byClass).map(([name, count]) => `${count} ${name}`).join(" + ");
}

/**
 * Names the first few, and counts the rest.
 * @param {string[]} names
 */
export function listed(names) {
  const named = names.slice(0, mostNamed).join(", ");
  return names.length > mostNamed ? `${named} and ${names.length - mostNamed} more` : named;
}

/**
 * Makes a sentence of one of the oracle's clauses.
 * @param {string} clause
 */
export const sentence = (clause) => clause.charAt(0).toUpperCase() + clause.slice(1) + (clause.endsWith(".") ? "" : ".");

/** @param {number[]} amounts */
export const sum = (amounts) => amounts.reduce((total, amount) => total + amount, 0);

/** @param {{host?: string, node?: string}} place */
export const placeOf = ({ host, node }) => [host, node].filter(Boolean).join("/");

/** @param {Claim} claim */
export function purposeOf(claim) {
  return claim.cluster ? `${claim.count} × ${claim.class} for ${claim.cluster}` : `${size(claim.memory ?? 0)} on ${placeOf(claim)}`;
}

/** @param {Pick<Freeze, "host" | "cluster">} freeze */
export function scopeOf({ host, cluster }) {
  return [cluster && `cluster ${cluster}`, host && `host ${host}`].filter(Boolean).join(" on ");
}

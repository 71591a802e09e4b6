// The viewer's choices live after the # of the URL, so they outlast a reload and can be sent as a link.
// An address only ever selects what is shown. It never opens or confirms an action.

/** @returns {Address} */
export function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  /** @param {keyof Address} name */
  const value = (name) => given.get(name) ?? "";
  return {
    explain: value("explain"),
    cluster: value("cluster"),
    count: value("count"),
    waiting: value("waiting"),
    machines: value("machines"),
    all: value("all"),
    go: value("go"),
  };
}

/** @param {Partial<Address>} choices */
export function linkTo(choices) {
  const made = Object.entries(choices).filter(([, value]) => value);
  return `#${new URLSearchParams(made)}`;
}

/**
 * @param {string} className
 * @param {string} [cluster]
 * @param {number} [count]
 */
export function linkToExplain(className, cluster = "", count = 1) {
  return linkTo({ explain: className, cluster, count: String(count) });
}

/**
 * Changes some choices, without scrolling and without a new entry in the browser's history.
 * @param {Partial<Address>} choices
 */
export function choose(choices) {
  history.replaceState(null, "", linkTo({ ...readAddress(), go: "", ...choices }));
  window.dispatchEvent(new Event("choice"));
}

/**
 * The value of the field on which an event happened.
 * @param {Event} event
 */
export const valueOf = (event) => /** @type {HTMLInputElement} */ (event.target).value;

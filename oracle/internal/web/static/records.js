// The lists that are only for looking things up: keys, and history.

import { linkToExplain } from "./address.js";
import { bad, lines, longTable, remark, section, table } from "./parts.js";
import { html } from "./vendor/lit-html.js";
import { listed } from "./words.js";

/** @param {View} view */
export function drawKeys({ credentials, time }) {
  /** @param {Key} key */
  const expiry = ({ expiresAt, due }) => expiresAt && (due ? bad(time.date(expiresAt)) : time.date(expiresAt));
  /** @type {Column<Key>[]} */
  const columns = [
    { title: "What", cell: (key) => (key.refused ? bad(`${key.name} (a change was refused)`) : key.name) },
    { title: "Used by", cell: (key) => key.holder },
    { title: "For", cell: (key) => key.host ?? listed(key.clusters) },
    { title: "Expires", cell: expiry },
  ];
  return section("keys", "Keys and certificates", credentials.length ? table(columns, credentials) : remark("No key or certificate is in use."));
}

/** @param {View} view */
export function drawHistory(view) {
  /** @type {Column<Schemas["Event"]>[]} */
  const columns = [
    { title: "When", width: "medium", cell: (event) => view.time.formatInstant(event.at) },
    { title: "What", cell: (event) => lines([describeEvent(event), whyRefused(event)]) },
  ];
  return section("history", "History", view.events.length ? longTable(view, "history", columns, view.events) : remark("Nothing has happened yet."));
}

/**
 * The events that were folded into one may have had other figures than the last.
 * @param {Schemas["Event"]} event
 */
function describeEvent({ message, firstMessage, repeats }) {
  if (!repeats) return message;
  return firstMessage ? `${message} (the last of ${repeats + 1} like it)` : `${message} (${repeats + 1} times)`;
}

/** @param {Schemas["Event"]} event */
function whyRefused(event) {
  if (event.kind !== "growth-refused" || !event.class) return "";
  return html`<a href=${linkToExplain(event.class, event.cluster, event.count)}>How does ${event.class} stand now?</a>`;
}

// "What needs me?": all that is wrong or under way, each with its next step.

import { faultsOf } from "./faults.js";
import { section } from "./parts.js";
import { turnsOf } from "./turns.js";
import { html } from "./vendor/lit-html.js";

const labels = { wrong: "Needs you", busy: "Under way", done: "Done" };

/** @param {View} view */
export function drawNeeds(view) {
  const all = [...faultsOf(view), ...turnsOf(view)];
  /** @param {Concern["level"]} level */
  const at = (level) => all.filter((concern) => concern.level === level);
  const [wrong, busy] = [at("wrong"), at("busy")];
  return section("needs", "What needs me?", html`
    <p role="status" class=${wrong.length ? "bad" : "good"}>${headline(wrong.length, busy.length)}</p>
    <ul class="concerns">${[...wrong, ...busy, ...at("done")].map(drawConcern)}</ul>`);
}

/**
 * @param {number} wrong
 * @param {number} busy
 */
function headline(wrong, busy) {
  const needed = ["Nothing needs you.", "1 thing needs you."][wrong] ?? `${wrong} things need you.`;
  const underWay = ["", "1 is under way."][busy] ?? `${busy} are under way.`;
  return `${needed} ${underWay}`;
}

/** @param {Concern} concern */
function drawConcern({ level, title, details = [], next }) {
  return html`
    <li class=${level}>
      <p><span class="level">${labels[level]}</span> <b>${title}</b></p>
      ${details.filter(Boolean).map((detail) => html`<p>${detail}</p>`)}
      ${next ? html`<p class="next">${next}</p>` : ""}
    </li>`;
}

// The page as a whole: its header, and either its sections or the form that asks for a token.

import { linkTo } from "./address.js";
import { drawClasses } from "./classes.js";
import { drawClusters } from "./clusters.js";
import { drawUsage } from "./day.js";
import { drawWhyNot } from "./explain.js";
import { drawHosts } from "./hosts.js";
import { drawMachines } from "./machines.js";
import { drawNeeds } from "./needs.js";
import { drawPromises } from "./promises.js";
import { drawAge } from "./readings.js";
import { drawHistory, drawKeys } from "./records.js";
import { html } from "./vendor/lit-html.js";
import { drawWeek } from "./week.js";

const signposts = {
  why: "Why not?",
  clusters: "Clusters",
  hosts: "Hosts",
  fits: "What fits",
  promises: "Claims and holds",
  machines: "Machines",
  history: "History",
};

/**
 * @param {object} page
 * @param {View} [page.view] Absent until the oracle has answered.
 * @param {string} page.alert
 * @param {() => void} [page.signOut] Absent without a token.
 * @param {Markup} page.content
 */
export function drawPage({ view, alert, signOut, content }) {
  return html`
    <header>
      <h1>Headroom</h1>
      ${view ? drawClock(view) : ""}
      ${signOut ? html`<button id="sign-out" type="button" @click=${signOut}>Forget token</button>` : ""}
      ${view ? drawSignposts(view) : ""}
    </header>
    <main>
      <div id="alert" role="alert">${alert ? html`<p class="alert">${alert}</p>` : ""}</div>
      ${content}
    </main>`;
}

/** @param {View} view */
function drawClock(view) {
  const { time, capacity } = view;
  const pace = time.speed === 1 ? "" : ", on the demo's clock";
  return html`
    <p id="clock"><b>${time.format(time.now)}</b> <span class="muted">All times are in ${time.timezone}${pace}.</span></p>
    ${capacity.omni ? html`<p class="muted">Omni: ${drawAge(view, capacity.omni)}</p>` : ""}`;
}

/** @param {View} view */
function drawSignposts({ address }) {
  return html`<nav>${Object.entries(signposts).map(([go, title]) => html`<a href=${linkTo({ ...address, go })}>${title}</a>`)}</nav>`;
}

/**
 * @param {View} view
 * @param {Answer | undefined} answer
 */
export function drawSections(view, answer) {
  return html`
    ${drawNeeds(view)}
    ${drawWhyNot(view, answer)}
    ${drawClusters(view)}
    ${drawHosts(view)}
    ${drawClasses(view)}
    ${drawPromises(view)}
    <div class="pair">${drawWeek(view)}${drawUsage(view)}</div>
    ${drawMachines(view)}
    ${drawKeys(view)}
    ${drawHistory(view)}`;
}

/** @param {(token: string, onThisDevice: boolean) => void} signIn */
export function drawSignIn(signIn) {
  /** @param {SubmitEvent} event */
  const submit = (event) => {
    event.preventDefault();
    const form = /** @type {HTMLFormElement} */ (event.target);
    const filled = new FormData(form);
    form.reset();
    signIn(String(filled.get("token")), filled.has("keep"));
  };
  return html`
    <form id="sign-in" class="card" @submit=${submit}>
      <label for="token">This oracle needs a token. A reader's shows everything, and an admin's can also act.</label>
      <input id="token" name="token" type="password" autocomplete="off" required>
      <label class="tick"><input name="keep" type="checkbox"> Keep it on this device, and not only in this tab</label>
      <button class="main">Show</button>
    </form>`;
}

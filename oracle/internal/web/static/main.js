// The page's loop: ask the oracle, draw its answer, and ask again.

import { readAddress } from "./address.js";
import { Clock } from "./clock.js";
import { colourClusters } from "./colours.js";
import { closeDialog } from "./dialog.js";
import { askWhy } from "./explain.js";
import { drawPage, drawSections, drawSignIn } from "./layout.js";
import { asFailure, call, forgetToken, hasToken, keepToken } from "./oracle.js";
import { render } from "./vendor/lit-html.js";

const refreshEvery = 2000;
const root = /** @type {HTMLElement} */ (document.getElementById("page"));

/**
 * What the oracle last said, and to which address.
 * @type {{overview: Overview, answer: Answer | undefined, time: Clock, address: Address} | undefined}
 */
let heard;
let alert = "";
let needsToken = false;
/** Whether the section that the address names has still to be brought into sight. */
let mustScroll = true;
/** Counts the refreshes, so that the late reply to an earlier one is dropped. */
let round = 0;
let timer = 0;

function draw() {
  const view = heard && {
    ...heard.overview,
    time: heard.time,
    address: readAddress(),
    countedFor: heard.address.cluster,
    colourOf: colourClusters(heard.overview),
  };
  const sections = view && drawSections(view, heard && isSameQuestion(heard.address, view.address) ? heard.answer : undefined);
  const content = needsToken ? drawSignIn(signIn) : sections;
  render(drawPage({ view, alert, signOut: hasToken() ? signOut : undefined, content }), root);
}

/**
 * @param {Address} a
 * @param {Address} b
 */
function isSameQuestion(a, b) {
  return a.explain === b.explain && a.cluster === b.cluster && a.count === b.count && a.waiting === b.waiting;
}

async function refresh() {
  clearTimeout(timer);
  const mine = ++round;
  const address = readAddress();
  try {
    /** @type {[Overview, Answer | undefined]} */
    const [overview, answer] = await Promise.all([call("GET", `page/overview?${new URLSearchParams({ cluster: address.cluster })}`), askWhy(address)]);
    if (mine !== round) return;
    if (heard && heard.overview.build !== overview.build) return location.reload();
    heard = { overview, answer, address, time: new Clock(overview.clock) };
    alert = "";
    needsToken = false;
  } catch (error) {
    if (mine !== round) return;
    const { code, message } = asFailure(error);
    if (code === "unauthenticated") return askForToken(hasToken() ? "The oracle does not know that token." : "");
    const stood = heard ? ` This is how things stood at ${heard.time.heardAt}.` : "";
    alert = `The oracle does not answer: ${message}. The page keeps trying.${stood}`;
  }
  if (!document.hidden) timer = setTimeout(refresh, refreshEvery);
  draw();
  if (mustScroll && heard) scrollTo(address);
}

/** @param {Address} address */
function scrollTo({ go, explain, waiting }) {
  mustScroll = false;
  const heading = document.getElementById(`${go || (explain || waiting ? "why" : "")}-title`);
  heading?.focus({ preventScroll: true });
  heading?.scrollIntoView();
}

/**
 * Forgets the token, and with it all that it showed.
 * @param {string} why
 */
function askForToken(why) {
  forgetToken();
  closeDialog();
  heard = undefined;
  alert = why;
  needsToken = true;
  draw();
  document.getElementById("token")?.focus();
}

/**
 * @param {string} token
 * @param {boolean} onThisDevice
 */
function signIn(token, onThisDevice) {
  keepToken(token, onThisDevice);
  mustScroll = true;
  refresh();
}

function signOut() {
  askForToken("");
  refresh();
}

function followLink() {
  draw();
  scrollTo(readAddress());
  mustScroll = !heard;
  refresh();
}

window.addEventListener("hashchange", followLink);
// A link to the present address changes nothing, and should still lead there.
document.addEventListener("click", ({ target }) => {
  if (target instanceof HTMLAnchorElement && target.href === location.href) followLink();
});
window.addEventListener("choice", () => {
  draw();
  if (!heard || !isSameQuestion(heard.address, readAddress())) refresh();
});
window.addEventListener("acted", refresh);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
// Ages and countdowns move on between the answers, and without them.
setInterval(() => document.hidden || draw(), 1000);
refresh();

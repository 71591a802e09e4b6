// The dialog that takes an action through its steps: fill in, preview, confirm.

import { asFailure } from "./oracle.js";
import { html, render } from "./vendor/lit-html.js";
import { sentence } from "./words.js";

const dialog = /** @type {HTMLDialogElement} */ (document.querySelector("dialog"));

/**
 * A button that opens an action. Only an admin gets it.
 * @param {View} view
 * @param {string} label
 * @param {() => Action} action
 * @param {string} [about] Tells a screen reader which of several such buttons this is.
 */
export function offer({ role }, label, action, about = "") {
  if (role !== "admin") return "";
  const open = onFirstClick(() => new Steps(action()).open());
  return html`<button type="button" aria-label=${`${label} ${about}`.trim()} @click=${open}>${label}</button>`;
}

/** Forgets whatever the dialog shows. */
export function closeDialog() {
  dialog.close();
  dialog.replaceChildren();
}

/**
 * The second click of a double click may land on a button that the first has brought up.
 * @param {() => void} act
 */
function onFirstClick(act) {
  return (/** @type {MouseEvent} */ event) => {
    if (event.detail <= 1) act();
  };
}

/** A page on plain HTTP has no crypto.randomUUID. */
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

class Steps {
  /** Each action has an element of its own, so the late reply to an abandoned one shows nowhere. */
  #element = document.createElement("div");
  #action;
  #isBusy = false;
  #problem = "";
  /**
   * What the admin is asked to confirm. Its key makes every try of it one act.
   * @type {{plan: Plan, preview: Preview, key: string} | undefined}
   */
  #proposal;
  /** Says that the proposal has been sent, and that the oracle has neither done nor refused it as far as we know. */
  #isInDoubt = false;
  /** @type {Markup} */
  #outcome;

  /** @param {Action} action */
  constructor(action) {
    this.#action = action;
  }

  open() {
    this.#draw();
    dialog.replaceChildren(this.#element);
    dialog.showModal();
    if (!this.#action.fields) this.#step(() => this.#propose(new FormData()));
  }

  /**
   * Does one thing at a time. It then moves the focus to the news, so that a key which is held down confirms nothing.
   * @param {() => Promise<void>} work
   */
  async #step(work) {
    if (this.#isBusy) return;
    this.#isBusy = true;
    this.#problem = "";
    this.#draw();
    try {
      await work();
    } catch (error) {
      const { message, code } = asFailure(error);
      const doubt = this.#isInDoubt ? " This may have been done all the same. It is safe to confirm again." : "";
      this.#problem = code ? sentence(message) : `The oracle does not answer: ${message}.${doubt}`;
    }
    this.#isBusy = false;
    this.#draw();
    /** @type {HTMLElement} */ (this.#element.querySelector(".news")).focus();
  }

  /** @param {FormData} form */
  async #propose(form) {
    const plan = this.#action.plan(form);
    this.#proposal = { plan, preview: await plan.preview(), key: newKey() };
  }

  async #confirm() {
    if (!this.#proposal || this.#outcome) return;
    this.#outcome = this.#isInDoubt ? await this.#proposal.plan.findOutcome() : undefined;
    this.#outcome ??= await this.#carryOut(this.#proposal);
    if (this.#outcome) window.dispatchEvent(new Event("acted"));
  }

  /**
   * Previews once more, since the dialog may have stood open while other machines came to be the ones to go.
   * @param {{plan: Plan, preview: Preview, key: string}} proposal
   */
  async #carryOut(proposal) {
    this.#isInDoubt = false;
    const shown = proposal.preview.effects;
    proposal.preview = await proposal.plan.preview();
    if (proposal.preview.effects.some((effect) => !shown.includes(effect))) {
      this.#problem = "This would have other effects by now, so nothing was done. Check them, and confirm again.";
      return undefined;
    }
    if (!this.#element.isConnected || !dialog.open) return undefined;
    this.#isInDoubt = true;
    this.#draw();
    try {
      return await proposal.plan.carryOut(proposal.key);
    } catch (error) {
      this.#isInDoubt = !asFailure(error).code;
      throw error;
    }
  }

  /** @param {SubmitEvent} event */
  #submit(event) {
    event.preventDefault();
    const form = new FormData(/** @type {HTMLFormElement} */ (event.target));
    this.#step(() => this.#propose(form));
  }

  #draw() {
    const { title, fields } = this.#action;
    const isFillingIn = fields && !this.#proposal;
    const submit = (/** @type {SubmitEvent} */ event) => this.#submit(event);
    // The form is only hidden, so that going back finds it as it was left.
    render(html`
      <h2 id="dialog-title">${title}</h2>
      <form id="action" ?hidden=${!isFillingIn} @submit=${submit}>${fields}</form>
      <div class="news" tabindex="-1" aria-busy=${this.#isBusy}>
        ${this.#outcome ? html`<p class="good">${this.#outcome}</p>` : this.#proposal?.preview.says}
        ${this.#problem ? html`<p class="alert">${this.#problem}</p>` : ""}
      </div>
      <p class="buttons">${this.#drawButtons()}</p>`, this.#element);
  }

  #drawButtons() {
    const close = onFirstClick(closeDialog);
    if (this.#outcome) return html`<button type="button" @click=${close}>Close</button>`;
    if (this.#isInDoubt && this.#isBusy) return "It has been sent, and cannot be called off now.";
    const cancel = html`<button type="button" @click=${close}>${this.#isInDoubt ? "Close" : "Cancel"}</button>`;
    if (!this.#proposal) return html`<button class="main" form="action" ?hidden=${!this.#action.fields}>Preview</button>${cancel}`;

    const confirm = onFirstClick(() => this.#step(() => this.#confirm()));
    const back = onFirstClick(() => this.#step(async () => (this.#proposal = undefined)));
    return html`
      <button class="main" type="button" aria-disabled=${this.#isBusy} @click=${confirm}>${this.#action.verb}</button>
      <button type="button" ?hidden=${!this.#action.fields || this.#isInDoubt} @click=${back}>Back</button>
      ${cancel}`;
  }
}

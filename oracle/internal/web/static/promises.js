// The room that is promised and not yet used: claims, holds, and reservations for machines.

import { endClaim, hold, release } from "./actions.js";
import { offer } from "./dialog.js";
import { lines, longTable, remark, section, table } from "./parts.js";
import { html } from "./vendor/lit-html.js";
import { listed, purposeOf } from "./words.js";

/** @param {View} view */
export function drawPromises(view) {
  const { claims, reservations } = view;
  return section("promises", "Claims and holds", html`
    ${claims.length ? table(claimColumns(view), claims) : remark("Nothing is claimed.")}
    ${reservations.length ? longTable(view, "promises", reservationColumns(view), reservations) : remark("No room is held.")}
    <p class="buttons">${offer(view, "Hold room", () => hold(view, { cluster: view.address.cluster }))}</p>`);
}

/**
 * @param {View} view
 * @returns {Column<Claim>[]}
 */
function claimColumns(view) {
  /** @param {Claim} claim */
  const ending = (claim) => offer(view, "End claim", () => endClaim(claim), `to ${purposeOf(claim)}`);
  return [
    { title: "Claim", cell: purposeOf },
    { title: "State", cell: (claim) => (claim.waiting ? `${claim.state}: ${claim.waiting}` : claim.state) },
    { title: "Until", cell: (claim) => view.time.countdownToInstant(claim.until) },
    { title: "Note", cell: (claim) => lines([claim.note, claim.owner && `by ${claim.owner}`, ending(claim)]) },
  ];
}

/**
 * A reservation for machines is its adapter's to end, since that may be creating them.
 * @param {View} view
 * @returns {Column<Reservation>[]}
 */
function reservationColumns(view) {
  /** @param {Reservation} held */
  const releasing = (held) => (held.kind === "hold" ? offer(view, "Release", () => release(held), `${held.count} × ${held.class}`) : "");
  return [
    { title: "Held", cell: (held) => `${held.count} × ${held.class}` },
    { title: "For", cell: (held) => lines([held.cluster ?? "no cluster", listed(held.names), held.nodes && `on ${listed([...new Set(held.nodes)])}`]) },
    { title: "Until", cell: (held) => view.time.countdownToInstant(held.expiresAt) },
    { title: "Note", cell: (held) => lines([held.note, held.owner && `by ${held.owner}`, releasing(held)]) },
  ];
}

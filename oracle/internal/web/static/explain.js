// "Why not?": what `headroom explain` says, for the class, cluster and count in the address.

import { claimMachines, hold } from "./actions.js";
import { choose, linkTo, linkToExplain, valueOf } from "./address.js";
import { offer } from "./dialog.js";
import { drawMachineNames } from "./machines.js";
import { asFailure, call } from "./oracle.js";
import { bad, classNames, clusterNames, facts, lines, longTable, options, remark, section } from "./parts.js";
import { drawAge, readingOf } from "./readings.js";
import { html } from "./vendor/lit-html.js";
import { amountOf, kindOf, sentence, size } from "./words.js";

/**
 * Asks the question in the address. A refusal is an answer too, and no answer at all is left to the overview to report.
 * @param {Address} address
 * @returns {Promise<Answer | undefined>}
 */
export async function askWhy({ explain, cluster, count, waiting }) {
  try {
    if (explain) {
      const query = new URLSearchParams({ cluster, count: count || "1" });
      return { explanations: [await call("GET", `v1/explain/${encodeURIComponent(explain)}?${query}`)] };
    }
    return waiting ? { explanations: await call("GET", `page/demand?${new URLSearchParams({ cluster: waiting })}`) } : undefined;
  } catch (error) {
    return { explanations: [], refusal: `There is no explanation: ${asFailure(error).message}` };
  }
}

/**
 * @param {View} view
 * @param {Answer | undefined} answer
 */
export function drawWhyNot(view, answer) {
  return section("why", "Why not?", [drawQuestion(view), drawAnswer(view, answer)]);
}

/** @param {View} view */
function drawQuestion(view) {
  const { explain, cluster, count } = view.address;
  /** @param {keyof Address} name */
  const setting = (name) => (/** @type {Event} */ event) => choose({ [name]: valueOf(event), waiting: "" });
  return html`
    <div class="fields">
      <label>Class <select name="explain" @change=${setting("explain")}>${options(classNames(view), explain, "Choose one")}</select></label>
      <label>For <select name="cluster" @change=${setting("cluster")}>${options(clusterNames(view), cluster, "anyone")}</select></label>
      <label>How many <input name="count" inputmode="numeric" size="5" placeholder="1" .value=${count} @input=${setting("count")}></label>
    </div>`;
}

/**
 * @param {View} view
 * @param {Answer | undefined} answer
 */
function drawAnswer(view, answer) {
  const { explain, waiting } = view.address;
  const cluster = explain ? view.address.cluster : waiting;
  if (!answer) return "";
  if (answer.refusal) return html`<p>${bad(sentence(answer.refusal))}</p>`;
  if (answer.explanations.length === 0) return remark(`No pod of ${waiting} waits for a machine now, as far as its adapter has said.`);
  const isUnknown = cluster && !clusterNames(view).includes(cluster);
  return [
    isUnknown ? html`<p>${bad(`The oracle knows no cluster ${cluster}, so this is the answer for one without terms.`)}</p>` : "",
    answer.explanations.map((explanation) => drawExplanation(view, explanation, cluster)),
  ];
}

/**
 * @param {View} view
 * @param {Explanation} explanation
 * @param {string} cluster
 */
function drawExplanation(view, explanation, cluster) {
  const { fit, count, shortfall, holders, wouldHaveToGo, summary } = explanation;
  const allFit = fit.fits >= count;
  const link = fit.class ? linkToExplain(fit.class, cluster, count) : linkTo({ waiting: cluster });
  return html`
    <h3><a href=${link}>${count} × ${kindOf(fit)} for ${cluster || "anyone"}</a> ${drawAge(view, readingOf(fit))}</h3>
    ${facts([
      ["Fits now", allFit ? `all ${count}` : bad(`${fit.fits} of ${count}, limited by ${fit.limitedBy}`)],
      ["Short of", amountOf(shortfall)],
      ["Would have to go", wouldHaveToGo.length ? drawMachineNames(wouldHaveToGo) : ""],
      ["When it fits", allFit ? "" : whenItFits(view, explanation)],
    ])}
    <p>${summary}</p>
    ${fit.class ? html`<p class="buttons">${drawOffers(view, { className: fit.class, cluster, count }, allFit)}</p>` : ""}
    ${holders.length ? longTable(view, "why", holderColumns(view), holders) : ""}`;
}

/**
 * @param {View} view
 * @param {Explanation} explanation
 */
function whenItFits({ time }, { count, moreAt, moreFits, allAt }) {
  /** @param {string} at The oracle gives the present for room that waits only for machines to go. */
  const when = (at) => (time.isPresent(at) ? "once the machines that are leaving or owed have gone" : `from ${time.countdown(at)}`);
  const some = moreAt && moreAt !== allAt ? `${moreFits} ${when(moreAt)}` : "";
  return lines([some, `all ${count} ${allAt ? when(allAt) : "at no time that is known"}`]);
}

/**
 * A claim counts the machines that the cluster has already, so it is offered for those and the wanted ones.
 * @param {View} view
 * @param {{className: string, cluster: string, count: number}} wanted
 * @param {boolean} allFit
 */
function drawOffers(view, wanted, allFit) {
  if (allFit) return offer(view, "Hold this room", () => hold(view, wanted));
  if (!wanted.cluster) return "";
  const own = view.machines.filter((m) => m.cluster === wanted.cluster && m.class === wanted.className && !m.controlPlane && m.line !== "held");
  const count = own.reduce((total, machine) => total + machine.count, wanted.count);
  return offer(view, "Claim this room", () => claimMachines(view, { ...wanted, count }));
}

/**
 * @param {View} view
 * @returns {Column<Schemas["Holder"]>[]}
 */
function holderColumns({ reservations }) {
  /** @param {Schemas["Holder"]} holder */
  const nameOf = ({ name, isCluster }) => {
    const held = reservations.find(({ id }) => id === name);
    if (held) return lines([`hold ${name}`, held.note]);
    return isCluster ? `cluster ${name}` : name;
  };
  return [
    { title: "Who has the room", cell: nameOf },
    { title: "Machines", width: "narrow", cell: (holder) => holder.machines },
    { title: "Memory", width: "narrow", cell: (holder) => size(holder.amount.memory) },
    { title: "vCPUs", width: "narrow", cell: (holder) => holder.amount.cpus },
    { title: "Disk", width: "narrow", cell: (holder) => size(holder.amount.disk) },
  ];
}

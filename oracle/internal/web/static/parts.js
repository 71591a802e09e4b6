// The pieces that several sections are built from.

import { linkTo } from "./address.js";
import { html } from "./vendor/lit-html.js";

const firstRows = 25;

/**
 * The heading can take the focus, so that a link can lead to it.
 * @param {string} id
 * @param {string} title
 * @param {Markup} content
 */
export function section(id, title, content) {
  return html`
    <section id=${id} class="card" aria-labelledby="${id}-title">
      <h2 id="${id}-title" tabindex="-1">${title}</h2>
      ${content}
    </section>`;
}

/** @param {Markup} text */
export const remark = (text) => html`<p class="muted">${text}</p>`;

/** @param {Markup} text */
export const bad = (text) => html`<span class="bad">${text}</span>`;

/** @param {string} text */
export const code = (text) => html`<code>${text}</code>`;

/**
 * Puts each on a line of its own, and leaves out the empty ones.
 * @param {Markup[]} items
 */
export const lines = (items) => items.filter(Boolean).map((item) => html`<div>${item}</div>`);

/**
 * On a narrow screen each row becomes a block, and its cells are labelled.
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 */
export function table(columns, rows) {
  /** @param {Row} row */
  const drawRow = (row) => html`<tr>${columns.map((column) => drawCell(column, column.cell(row)))}</tr>`;
  return html`
    <table>
      <thead><tr>${columns.map(({ title, width }) => html`<th scope="col" class=${width ?? ""}>${title}</th>`)}</tr></thead>
      <tbody>${rows.map(drawRow)}</tbody>
    </table>`;
}

/**
 * @param {{title: string, width?: string}} column
 * @param {Markup} content
 */
function drawCell({ title, width }, content) {
  const isBlank = [content].flat().every((part) => part === undefined || part === "");
  return html`<td data-title=${title} class="${width ?? "rest"} ${isBlank ? "blank" : ""}">${content}</td>`;
}

/**
 * A table of the first rows, with a link that shows the rest.
 * @template Row
 * @param {View} view
 * @param {string} id The section's.
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 */
export function longTable({ address }, id, columns, rows) {
  const shown = address.all === id ? rows : rows.slice(0, firstRows);
  const more = html`<p><a href=${linkTo({ ...address, all: id, go: id })}>Show all ${rows.length}</a></p>`;
  return [table(columns, shown), shown.length < rows.length ? more : ""];
}

/**
 * A list of labelled figures. It leaves out those without a value.
 * @param {[label: string, value: Markup][]} entries
 */
export function facts(entries) {
  const known = entries.filter(([, value]) => value);
  return html`<dl>${known.map(([label, value]) => html`<div><dt>${label}</dt><dd>${value}</dd></div>`)}</dl>`;
}

/**
 * The options of a select. A chosen name that is not among the names is listed too, so that the choice stays visible.
 * @param {string[]} names
 * @param {string} chosen
 * @param {string} [none] The label of an option without a value.
 */
export function options(names, chosen, none) {
  const values = new Set([...(none ? [""] : []), ...names, ...(chosen ? [chosen] : [])]);
  return [...values].map((value) => html`<option value=${value} .selected=${value === chosen}>${value || none}</option>`);
}

/** @param {Overview} overview */
export const clusterNames = ({ clusters }) => clusters.map((cluster) => cluster.name);

/** @param {Overview} overview */
export const classNames = ({ capacity }) => capacity.classes.map((fit) => fit.class ?? "");

/** @param {Overview} overview */
export const hostNames = ({ capacity }) => capacity.hosts.map((host) => host.name);

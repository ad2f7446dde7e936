// The user's rows as a table.

import { h } from "./dom.js";
import { linkedRow } from "./widgets.js";

const MOST_COLUMNS_IN_SIGHT = 6;
const NUMERIC_TYPE = /^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(\d+,\s*\d+\))$/;

// The server cuts a long value to its `start`, and adds a `hash`.
const isCut = (value) => value !== null && typeof value === "object";
const isSame = (one, other) => (isCut(one) && isCut(other) ? one.hash === other.hash : one === other);

function cellText(value) {
  if (value === null) return h("span.null", "NULL");
  if (value === "") return h("span.null", "empty");
  return isCut(value) ? [value.start, h("span.null", " … cut short")] : value;
}

/** The column that most likely identifies a row, as a list of none or one. */
export function guessKey(columns) {
  const id = columns.find((name) => name.toLowerCase() === "id");
  return id ? [id] : columns.slice(0, 1).filter((name) => /(_id|_ID|Id|key|Key|KEY)$/.test(name));
}

/** The address of the history of the rows that have these values. `match` holds pairs of column and value. */
export function rowAddress(route, match) {
  const values = match.filter(([, value]) => value !== null).map(([name, value]) => [`is.${name}`, value]);
  const nulls = match.filter(([, value]) => value === null).map(([name]) => name);
  return route.to("row", { ...Object.fromEntries(values), null: nulls });
}

/**
 * Each of `rows` has `values`, and may have the values `before` an update, a `kind` and `lead` cells, which go under
 * the `lead` headings. A row links to its history by `key`, or else by its first column.
 */
export function grid(route, columns, rows, { key = [], lead = [], linksRows = true }) {
  const names = columns.map((column) => column.name);
  const identity = key.length > 0 && key.every((name) => names.includes(name)) ? key : names.slice(0, 1);
  const classes = columns.map(({ type }) => NUMERIC_TYPE.test(type) && "number");
  // In a wide table, a changed cell would otherwise be out of sight.
  const isChanged = (index) => rows.some(({ before, values }) => before && !isSame(before[index], values[index]));
  const ranks = names.map((name, index) => (identity.includes(name) ? 0 : isChanged(index) ? 1 : 2));
  const order = [...names.keys()];
  if (names.length > MOST_COLUMNS_IN_SIGHT && ranks.includes(1)) order.sort((one, other) => ranks[one] - ranks[other]);

  const row = ({ values, before, kind, lead: leadCells }) => {
    const match = identity.map((name) => [name, values[names.indexOf(name)]]);
    const href = linksRows && !match.some(([, value]) => isCut(value)) && rowAddress(route, match);
    const cell = (value, index) => {
      if (before && !isSame(before[index], value)) {
        const change = [h("del", cellText(before[index])), h("span.arrow", " → "), h("ins", cellText(value))];
        return h("td.changed", { class: classes[index] }, h("div", change));
      }
      const isLink = href && names[index] === identity[0];
      const text = isLink
        ? h("a.row-link", { href, title: "The history of this row" }, cellText(value))
        : cellText(value);
      return h("td", { class: classes[index] }, h("div", text));
    };
    return linkedRow(
      { class: kind },
      leadCells,
      order.map((index) => cell(values[index], index)),
      h("td.rest"),
    );
  };
  const heading = ({ name, type }, index) =>
    h("th", { class: classes[index], scope: "col" }, h("div", name), h("small", { title: type }, type));
  const headings = [
    lead.map((label) => h("th", { scope: "col" }, label)),
    order.map((index) => heading(columns[index], index)),
    h("td.rest"),
  ];
  return h(
    "div.scroll.tall",
    { tabindex: 0, role: "region", "aria-label": "Rows" },
    h("table.grid", h("thead", h("tr", headings)), h("tbody", rows.map(row))),
  );
}

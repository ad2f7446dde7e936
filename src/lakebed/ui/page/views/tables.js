// The warehouse's tables.

import { operationName } from "../commits.js";
import { fill, h } from "../dom.js";
import { bytes, count, counted, time } from "../format.js";
import { Route } from "../route.js";
import { describeTable, formatBadge } from "../table.js";
import { card, empty, linkedRow, list } from "../widgets.js";

function tableRow({ schema, table, comment }) {
  const link = h(
    "a.row-link",
    { href: new Route({ schema, table }).to("history") },
    h("span.muted", `${schema}.`),
    table,
  );
  return linkedRow({}, h("td.what", link, comment && h("div.summary", comment)), h("td.muted", { colspan: 4 }, "…"));
}

async function addDetails(visit, row, { schema, table }) {
  const cells = await describeTable(visit, { schema, table }).then(
    ({ format, head, bytes: size }) => [
      h("td.format", formatBadge(format)),
      h("td.number.rows", count(head ? head.row_count : 0)),
      h("td.number.size", bytes(size)),
      h("td.when", head ? [time(head.timestamp), h("span.muted", ` · ${operationName(head.operation)}`)] : "None yet"),
    ],
    () => [h("td.deleted", { colspan: 4 }, "Cannot be read. Open it to see why.")],
  );
  row.lastChild.replaceWith(...cells);
}

async function tableList(visit) {
  const { tables } = await visit.ask("tables");
  if (tables.length === 0) {
    const advice = [
      "Choose another with ",
      h("code", "lakebed -w WAREHOUSE ui"),
      ", or fill one with ",
      h("code", "lakebed -w WAREHOUSE demo"),
      ".",
    ];
    return h("section.card", empty("This warehouse has no tables", advice));
  }
  const rows = new Map(tables.map((table) => [tableRow(table), table]));
  // A warehouse may have thousands of tables, so each is opened when it scrolls into view.
  const watcher = new IntersectionObserver((entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      watcher.unobserve(target);
      addDetails(visit, target, rows.get(target));
    }
  });
  for (const row of rows.keys()) watcher.observe(row);

  const noMatch = h("div.stack");
  const oninput = ({ target }) => {
    const wanted = target.value.trim().toLowerCase();
    for (const [row, { schema, table }] of rows) row.hidden = !`${schema}.${table}`.toLowerCase().includes(wanted);
    fill(noMatch, [...rows.keys()].every((row) => row.hidden) && empty("No table has such a name"));
  };
  const onkeydown = ({ key }) => key === "Enter" && [...rows.keys()].find((row) => !row.hidden)?.click();
  const search = h("input", {
    type: "search",
    placeholder: "Find a table",
    "aria-label": "Find a table",
    oninput,
    onkeydown,
  });
  const headings = [["Table"], ["Format"], ["Rows", "number"], ["Size", "number"], ["Last commit"]];
  return card(
    counted(tables.length, "table"),
    h("div.filters", search),
    list("tables", headings, [...rows.keys()]),
    noMatch,
  );
}

export const tablesView = (visit) =>
  h(
    "div.stack",
    h("header", h("h1", "Tables"), h("p.muted", "Open one to see what happened to it, and how to take that back.")),
    visit.part("Listing the tables", () => tableList(visit)),
  );

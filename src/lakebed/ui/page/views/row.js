// Every change of the rows that have some values.

import { askWithKey, cutShortNotice, kindCell, pairRows, rowsOfKind } from "../changes.js";
import { operationName } from "../commits.js";
import { h } from "../dom.js";
import { time } from "../format.js";
import { grid, guessKey, rowAddress } from "../grid.js";
import { card, empty, field, form, pager } from "../widgets.js";

// `_change_type`, `_commit_version`, `_commit_timestamp`, `_operation` and `_user`.
const HISTORY_COLUMNS = 5;

/** Pairs of column and value, as `rowAddress` put them into the address. */
const matchOf = (route) =>
  [...route.parameters].flatMap(([name, value]) =>
    name.startsWith("is.") ? [[name.slice(3), value]] : name === "null" ? [[value, null]] : [],
  );

function matchForm({ route, table }, match) {
  const shown = match.length > 0 ? match : [[guessKey(table.columns)[0], ""]];
  const pair = ([column, value], index) => [
    field(
      "Column",
      h(
        "select",
        { name: `column${index}` },
        table.columns.map((name) => h("option", { value: name, selected: name === column }, name)),
      ),
    ),
    field(
      "Equals",
      h("input", {
        name: `value${index}`,
        value,
        placeholder: value === null && "NULL",
        "data-focus": `value${index}`,
      }),
    ),
  ];
  const addressOf = (values) =>
    rowAddress(
      route,
      shown.map(([, old], index) => [values[`column${index}`], values[`value${index}`] || (old === null ? null : "")]),
    );
  return form(addressOf, "Show", shown.map(pair));
}

async function changesOf(visit, match) {
  const { route } = visit;
  const conditions = [...route.parameters].filter(([name]) => name.startsWith("is."));
  const parameters = { ...Object.fromEntries(conditions), null: route.all("null") };
  const reply = await askWithKey(
    visit,
    "row",
    parameters,
    match.map(([name]) => name),
  );
  const width = reply.columns.length - HISTORY_COLUMNS;
  const rows = pairRows(reply, width, (route.get("page") ?? "1") === "1");
  for (const row of rows) {
    const [version, timestamp, operation, user] = row.extra;
    const link = h("a", { href: route.to("commit", { version }) }, operationName(operation));
    const about = [link, user && ` by ${user}`, h("small", time(timestamp)), h("small.version", version)];
    row.lead = [h("td.about", about), kindCell(row.type, false)];
  }
  const lead = ["Commit", "Change"];
  return card(
    "Changes, oldest first",
    null,
    cutShortNotice(reply),
    rows.length > 0
      ? grid(route, reply.columns.slice(0, width), rows, { lead, linksRows: false })
      : empty("No such row", "No commit that can still be read changed a row with these values."),
    pager(route, rowsOfKind(reply), reply.page_rows),
  );
}

export function rowView(visit) {
  const match = matchOf(visit.route);
  return [
    card("The history of one row", null, matchForm(visit, match)),
    match.length > 0 && visit.part("Searching every commit", () => changesOf(visit, match)),
  ];
}

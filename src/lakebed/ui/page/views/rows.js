// The table as of a version or a time.

import { h } from "../dom.js";
import { counted } from "../format.js";
import { grid, guessKey } from "../grid.js";
import { card, empty, field, form, pager, POINT_HINT, pointInput } from "../widgets.js";

/** `point` has a `version`, a `time`, or neither for now. */
export function rowsAt(visit, point) {
  const { route, table } = visit;
  return visit.part("Reading the rows", async () => {
    const reply = await visit.ask("rows", { ...point, page: route.get("page") });
    const rows = reply.rows.map((values) => ({ values }));
    return card(
      counted(reply.total, "row"),
      h("a", { href: route.to("row") }, "Find the history of one row"),
      grid(route, reply.columns, rows, { key: guessKey(table.columns) }),
      rows.length === 0 && empty(reply.total === "0" ? "The table is empty at this version" : "No rows on this page"),
      pager(route, reply.total, reply.page_rows),
    );
  });
}

export function rowsView(visit) {
  const { route } = visit;
  const at = route.get("at");
  const addressOf = (values) => route.with({ at: values.at.trim() || null });
  return [
    card(
      "Time travel",
      h("span.muted", POINT_HINT),
      form(addressOf, "Show", field("As of", pointInput("at", at, "now"))),
    ),
    rowsAt(visit, /^\d{4}-/.test(at) ? { time: at } : { version: at }),
  ];
}

// What an UNDO would do, what stands in its way, and the statement.

import { changedRows, keyPicker, rowsOfKind } from "../changes.js";
import { commitLink } from "../commits.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { guessKey } from "../grid.js";
import { statement } from "../statement.js";
import { chip, failure, notice } from "../widgets.js";

/** Why the statement would be refused, or null. */
function obstacle(route, reply, hasKey) {
  const [conflicts, duplicates, suspects] = ["conflict", "duplicate", "possible_duplicate"].map((kind) =>
    rowsOfKind(reply, kind),
  );
  const explain = (title, kind, advice) =>
    notice("warning", title, h("p", advice, " ", h("a", { href: route.with({ kind }) }, "Show those rows")));
  if (conflicts > 0) {
    const remedy = hasKey
      ? "Choose “Keep later changes” to leave those cells as they are now"
      : "Match rows by a key to undo cell by cell";
    const title = `Later commits changed ${counted(conflicts, "row")} that this one wrote`;
    return explain(title, "conflict", `${remedy}, or undo the later commits first.`);
  }
  const remedy = "Match rows by a key to bring back only the missing ones, or allow duplicates.";
  if (duplicates > 0)
    return explain(`Later commits added ${counted(duplicates, "row")} that this one removed`, "duplicate", remedy);
  if (suspects > 0) return explain("A later MERGE may have added the removed rows again", "possible_duplicate", remedy);
  return null;
}

function options({ route, table }, key) {
  const toggle = (label, name, changes) =>
    chip(
      label,
      route.with({ [name]: route.get(name) ? null : "yes", kind: null, ...changes }),
      Boolean(route.get(name)),
    );
  return [
    keyPicker(route, table.columns, key, { kind: null, keep_current: null, allow_duplicates: null }),
    h(
      "div.choices",
      h("span.muted", "If rows clash"),
      toggle("Keep later changes", "keep_current", { allow_duplicates: null }),
      toggle("Allow duplicates", "allow_duplicates", { key: null, keep_current: null }),
    ),
  ];
}

async function preview(visit) {
  const { route, table } = visit;
  const key = route.all("key");
  const names = ["version", "keep_current", "allow_duplicates", "kind", "page"];
  const heading = h(
    "header",
    h("h2.large", "Undo version ", commitLink(route, route.get("version"))),
    h("span.muted", "A new commit takes back this one, and keeps every later one."),
  );
  let reply;
  try {
    reply = await visit.ask("undo", { ...Object.fromEntries(names.map((name) => [name, route.get(name)])), key });
  } catch (error) {
    return h("section.card", heading, failure(error, "This UNDO would be refused"), options(visit, key));
  }
  const verdict = obstacle(route, reply, key.length > 0) ?? [
    notice("good", "No conflicts", h("p", "This page changes nothing. Copy the statement, and run it yourself.")),
    statement(reply.statement),
  ];
  const linkKey = key.length > 0 ? key : guessKey(table.columns);
  return [
    h("section.card", heading, verdict, options(visit, key)),
    changedRows(route, reply, { title: "What it would change", isPreview: true, linkKey }),
  ];
}

export const undoView = (visit) => visit.part("Working out the UNDO", () => preview(visit));

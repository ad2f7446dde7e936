// How a commit, which is a row of table_timeline, is put into words.

import { h } from "./dom.js";
import { count, percent, time } from "./format.js";
import { badge, linkedRow, list } from "./widgets.js";

// A commit stands out when it deletes this much of the table.
const MASS_DELETE_SHARE = 0.05;

/** The share of the table's rows that a mass delete took, and otherwise null. */
export function massDeleteShare(deleted, rowsBefore) {
  const share = rowsBefore === null ? 0 : Number(deleted) / Number(rowsBefore);
  return share >= MASS_DELETE_SHARE ? share : null;
}

export const operationName = (name) => name ?? "Unnamed commit";

export const commitLink = (route, version) => h("a.version", { href: route.to("commit", { version }) }, version);

/** Badges for what is remarkable about the commit. */
export function commitBadges(commit, refs = []) {
  const rowsBefore = commit.row_count && commit.row_count - commit.rows_inserted + Number(commit.rows_deleted);
  const share = massDeleteShare(commit.rows_deleted, rowsBefore);
  return [
    share && badge(`${percent(share)} of rows`, "danger"),
    commit.is_rolled_back === "true" && badge("rolled back", "warning"),
    refs.filter((ref) => ref.version === commit.version).map((ref) => badge(ref.name, "accent")),
  ];
}

/** `+5 ±2 −1`, for a commit or a bucket of them. */
export function rowEffect({ rows_inserted, rows_updated, rows_deleted }) {
  if (rows_inserted === null) return h("span.muted", "not known");
  const parts = [
    ["inserted", "+", rows_inserted],
    ["updated", "±", rows_updated],
    ["deleted", "−", rows_deleted],
  ].filter(([, , rows]) => rows !== "0");
  if (parts.length === 0) return h("span.muted", "none");
  return h(
    "span.effect",
    parts.map(([kind, sign, rows]) => h("span", { class: kind, title: `Rows ${kind}` }, sign, count(rows))),
  );
}

function summary(commit) {
  const parameters = JSON.parse(commit.parameters);
  const named = { UNDO: "Undoes version", RESTORE: "Back to version" }[commit.operation];
  const others = Object.entries(parameters).filter(([name, value]) => name !== "mode" || value !== "Append");
  const code =
    named && parameters.version
      ? `${named} ${parameters.version}`
      : (parameters.predicate ?? others.map(([name, value]) => `${name}: ${value}`).join(", "));
  return h("div.summary", commit.message && h("span", commit.message), code !== "" && h("code", code));
}

export function commitList(route, commits, refs) {
  const row = (commit) =>
    linkedRow(
      { class: commit.is_rolled_back === "true" && "faded" },
      h("td.version", commit.version),
      h("td.when", time(commit.timestamp)),
      h(
        "td.what",
        h(
          "div.operation",
          h(
            "a.row-link",
            { href: route.to("commit", { version: commit.version }), "data-focus": `commit ${commit.version}` },
            operationName(commit.operation),
          ),
          commitBadges(commit, refs),
        ),
        summary(commit),
      ),
      h("td.who", commit.user_name),
      h("td.number.change", rowEffect(commit)),
      h("td.number.after", count(commit.row_count)),
    );
  const headings = [
    ["Version"],
    ["Time"],
    ["Operation"],
    ["User"],
    ["Rows changed", "number"],
    ["Rows after", "number"],
  ];
  return list("commits", headings, commits.map(row));
}

/**
 * Asks for the commits that `filters` choose. Of a long history it has the newest drawn and shown first, and then all.
 * Returns what `draw` makes of the whole answer.
 */
export async function loadCommits(visit, filters, draw, show) {
  if (!visit.table.hasAllCommits) {
    const recent = await visit.ask("commits", filters);
    if (!recent.only_newest) return draw(recent);
    show(draw(recent));
  }
  const all = await visit.ask("commits", { ...filters, all: true });
  visit.table.hasAllCommits = true;
  return draw(all);
}

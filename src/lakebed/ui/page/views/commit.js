// One commit: who did what, and the rows that it changed.

import { difference } from "../changes.js";
import { commitBadges, operationName, rowEffect } from "../commits.js";
import { h } from "../dom.js";
import { count, time } from "../format.js";
import { facts } from "../widgets.js";
import { rowsAt } from "./rows.js";

function neighbours(route, commit) {
  const step = (label, version) =>
    h(
      "a.button",
      version ? { href: route.to("commit", { version }), "data-focus": label } : { "aria-disabled": "true" },
      label,
    );
  return h(
    "nav.actions",
    { "aria-label": "Other commits" },
    step("← Older", commit.older),
    step("Newer →", commit.newer),
  );
}

function actions({ route, table }, commit) {
  const { version, previous_version: previous } = commit;
  const button = (label, href, selector = "a.button") => h(selector, { href }, label);
  return h(
    "div.actions.footer",
    previous && button("Undo this commit…", route.to("undo", { version }), "a.button.primary"),
    previous && button("Restore to before it…", route.to("restore", { version: previous })),
    version !== table.head.version && button("Restore to it…", route.to("restore", { version })),
    button("Rows after it", route.to("rows", { at: version })),
    version !== table.head.version && button("Compare with now", route.to("compare", { from: version })),
  );
}

async function commitPage(visit) {
  const { route } = visit;
  const [commit] = (await visit.ask("commit", { version: route.get("version") })).commit;
  const { version, previous_version: previous } = commit;
  const parameters = Object.entries(JSON.parse(commit.parameters)).map(([name, value]) => [name, h("code", value)]);
  return [
    h(
      "section.card",
      h("header", h("h2.large", operationName(commit.operation), commitBadges(commit)), neighbours(route, commit)),
      commit.message && h("p.quote", commit.message),
      facts({
        Version: h("span.version", version),
        Time: time(commit.timestamp),
        User: commit.user_name,
        Engine: commit.engine,
        "Rows changed": rowEffect(commit),
        "Rows after": count(commit.row_count),
      }),
      parameters.length > 0 && facts(Object.fromEntries(parameters)),
      actions(visit, commit),
    ),
    previous ? difference(visit, { from: previous, to: version }) : rowsAt(visit, { version }),
  ];
}

export const commitView = (visit) => visit.part("Finding the commit", () => commitPage(visit));

// Shows the view that the address names.

import { fill } from "./dom.js";
import { listenForKeys } from "./keys.js";
import { Route } from "./route.js";
import { describeTable, tableFrame } from "./table.js";
import { setUpTheme } from "./theme.js";
import { commitView } from "./views/commit.js";
import { compareView } from "./views/compare.js";
import { historyView } from "./views/history.js";
import { restoreView } from "./views/restore.js";
import { rowView } from "./views/row.js";
import { rowsView } from "./views/rows.js";
import { storageView } from "./views/storage.js";
import { tablesView } from "./views/tables.js";
import { undoView } from "./views/undo.js";
import { Visit } from "./visit.js";
import { failure } from "./widgets.js";

const TABLE_VIEWS = new Map([
  ["history", { tab: "history", render: historyView }],
  ["commit", { tab: "history", render: commitView }],
  ["undo", { tab: "history", render: undoView }],
  ["restore", { tab: "history", render: restoreView }],
  ["compare", { tab: "compare", render: compareView }],
  ["rows", { tab: "rows", render: rowsView }],
  ["row", { tab: "rows", render: rowView }],
  ["storage", { tab: "storage", render: storageView }],
]);

// The old view stays for this long, so that a quick answer replaces it without a flash.
const PATIENCE_MS = 300;

const main = document.querySelector("main");
let current = null;

async function tableView(visit, knownTable) {
  const view = TABLE_VIEWS.get(visit.route.view);
  if (!view) throw new Error(`There is no view called "${visit.route.view}".`);
  visit.table = knownTable ?? (await describeTable(visit));
  return [tableFrame(visit, view.tab), view.render(visit)];
}

async function show() {
  const previous = current;
  previous?.end();
  const visit = (current = new Visit(Route.current()));
  const { route } = visit;
  const stays = previous?.route.place === route.place;
  main.setAttribute("aria-busy", "true");
  const content =
    route.view === "tables"
      ? tablesView(visit)
      : visit.part("Opening the table", () => tableView(visit, stays ? previous.table : null));
  await Promise.race([visit.settled(), new Promise((resolve) => setTimeout(resolve, PATIENCE_MS))]);
  if (visit.isOver) return;
  document.title = route.table === undefined ? "Lakebed" : `${route.table} · ${route.view} · Lakebed`;
  fill(main, content);
  main.removeAttribute("aria-busy");
  if (!stays) scrollTo(0, 0);
}

const showOrExplain = () => show().catch((error) => fill(main, failure(error)));

setUpTheme(document.getElementById("theme"));
listenForKeys();
addEventListener("hashchange", showOrExplain);
showOrExplain();
new Visit(new Route({})).ask("warehouse").then(({ path }) => fill(document.getElementById("warehouse"), path));

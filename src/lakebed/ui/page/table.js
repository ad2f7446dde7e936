// What every view of a table knows of it, and the heading and tabs above each.

import { h } from "./dom.js";
import { bytes, count, time } from "./format.js";
import { badge, facts } from "./widgets.js";

const TABS = { history: "History", compare: "Compare", rows: "Rows", storage: "Storage" };

export const formatBadge = (format) => badge(format === "delta" ? "Delta" : "Iceberg", "accent");

/** `name` is `{ schema, table }`, for another table than the route's. `head` is null until there is a commit. */
export async function describeTable(visit, name = {}) {
  const reply = await visit.ask("table", name);
  const [detail] = reply.detail;
  const [head = null] = reply.head;
  return {
    ...detail,
    head,
    typedName: reply.typed_name,
    columns: reply.columns.map((column) => column.name),
    // What views learn, and keep while only the page or a filter changes.
    hasAllCommits: false,
    keylessQuestion: null,
    retentions: null,
    state: [detail.id, detail.modified, head?.version].join(),
  };
}

export function tableFrame({ route, table }, currentTab) {
  const branch = route.get("branch");
  const tab = ([view, label]) => {
    // Branches share their storage.
    const href = route.to(view, view === "storage" ? { branch: null } : {});
    return h("a", { href, "aria-current": view === currentTab && "page", "data-focus": `tab ${view}` }, label);
  };
  return h(
    "header.table-heading",
    h(
      "div.title",
      h("nav.crumbs", h("a", { href: "#/" }, "Tables"), " / ", route.schema),
      h(
        "h1",
        h("span", route.table),
        formatBadge(table.format),
        branch !== undefined && badge(`branch ${branch}`, "warning"),
      ),
      table.description && h("p.muted", table.description),
    ),
    facts({
      Rows: count(table.head ? table.head.row_count : 0),
      Size: bytes(table.bytes),
      Files: count(table.files),
      "Last commit": table.head ? time(table.head.timestamp) : "None yet",
    }),
    h("nav.tabs", { "aria-label": "Views" }, Object.entries(TABS).map(tab)),
  );
}

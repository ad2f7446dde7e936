// What a RESTORE would do, the commits that it would drop, and the statement.

import { askWithKey, changedRows, keyPicker, otherKeys, schemaChanges } from "../changes.js";
import { commitLink, commitList, loadCommits } from "../commits.js";
import { h } from "../dom.js";
import { count, counted } from "../format.js";
import { statement } from "../statement.js";
import { card, failure, notice } from "../widgets.js";

const MOST_LISTED_COMMITS = 5;

function droppedCommits(route, { total, commits, refs, only_newest }) {
  if (total === "0" || only_newest) return null;
  const more = total - MOST_LISTED_COMMITS;
  return card(
    `It drops the work of ${counted(total, "later commit")}`,
    more > 0 && h("a", { href: route.to("history", { after: route.get("version") }) }, `See the other ${count(more)}`),
    commitList(route, commits.slice(0, MOST_LISTED_COMMITS), refs),
  );
}

async function preview(visit) {
  const { route, table } = visit;
  const [version, head] = [route.get("version"), table.head?.version];
  const heading = h(
    "header",
    h("h2.large", "Restore to version ", commitLink(route, version)),
    h("span.muted", "A new commit returns the rows and columns to how they were then."),
  );
  let reply;
  try {
    reply = await askWithKey(visit, "restore", { version, head });
  } catch (error) {
    return h("section.card", heading, failure(error, "This RESTORE cannot be previewed"), otherKeys(visit));
  }
  const advice =
    "To take back one commit and keep the later ones, undo that commit instead. This page changes nothing.";
  const tools = keyPicker(
    route,
    reply.columns.slice(0, -1).map((column) => column.name),
    reply.key,
  );
  return [
    h(
      "section.card",
      heading,
      notice("warning", "Everything since that version is dropped", h("p", advice)),
      statement(reply.statement),
    ),
    visit.part("Listing the later commits", (show) =>
      loadCommits(visit, { after: version }, (later) => droppedCommits(route, later), show),
    ),
    schemaChanges(visit, { from: head, to: version }),
    changedRows(route, reply, { title: "What it would change", isPreview: true, tools }),
  ];
}

export const restoreView = (visit) => visit.part("Working out the RESTORE", () => preview(visit));

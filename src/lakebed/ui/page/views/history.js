// The chart and the list of a table's commits.

import { chartLegend, timelineChart } from "../chart.js";
import { commitLink, commitList, loadCommits } from "../commits.js";
import { h } from "../dom.js";
import { count, counted, inputTime, time } from "../format.js";
import { go } from "../route.js";
import { badge, card, empty, field, menu, pager } from "../widgets.js";

const FILTERS = ["operation", "user", "since", "until", "after"];
const ORDERS = [
  ["", "Newest first"],
  ["deleted", "Most rows deleted"],
  ["updated", "Most rows updated"],
];

/** `slack` milliseconds make an end include its whole second. */
function timeInput(route, name, slack) {
  const value = route.get(name) ? inputTime(route.get(name)) : "";
  const input = h("input", { type: "datetime-local", step: 1, value, "data-focus": name });
  // The input reports a change at each digit, long before the user has finished.
  const apply = () => {
    if (input.validity.badInput) return;
    const millis = input.value ? new Date(input.value).getTime() + slack : null;
    if (input.isConnected && (millis === null ? "" : inputTime(millis)) !== value) go(route.with({ [name]: millis }));
  };
  input.addEventListener("blur", apply);
  input.addEventListener("keydown", ({ key }) => key === "Enter" && input.reportValidity() && apply());
  return input;
}

function filters(route, reply) {
  const choices = (records) => [["", "All"], ...records.map(({ name }) => [name, name])];
  return h(
    "div.filters",
    field("Operation", menu(route, "operation", choices(reply.operations))),
    field("User", menu(route, "user", choices(reply.users))),
    field("From", timeInput(route, "since", 0)),
    field("To", timeInput(route, "until", 999)),
    field("Order", menu(route, "order", ORDERS)),
    FILTERS.some((name) => route.get(name)) && h("a.button", { href: route.to("history") }, "Clear"),
  );
}

function refLinks(route, refs) {
  const link = ({ name, type, version }) => {
    const href =
      type === "TAG"
        ? route.to("rows", { at: version })
        : route.to("history", { branch: name === "main" ? null : name });
    const isOpen = type === "BRANCH" && name === (route.get("branch") ?? "main");
    return h("a.chip", { href, "aria-current": isOpen && "true" }, h("span.muted", `${type.toLowerCase()} `), name);
  };
  return refs.length > 1 && h("div.choices", h("span.muted", "Branches and tags"), refs.map(link));
}

function rollbackList({ route }, answer) {
  const element = h("ul.rollbacks");
  const item = ({ timestamp, version }) =>
    h(
      "li",
      badge("rollback", "warning"),
      h("span", `${time(timestamp)}: main went back to `, commitLink(route, version)),
    );
  answer?.then(
    ({ rollbacks }) => element.append(...rollbacks.map(item)),
    () => {},
  );
  return element;
}

function drawHistory(visit, reply, rollbacks) {
  const { route } = visit;
  const refs = reply.refs ?? [];
  const progress =
    reply.only_newest &&
    h(
      "span.muted",
      { role: "status" },
      h("span.spinner"),
      `Showing the newest ${count(reply.only_newest)}, and reading the rest…`,
    );
  return [
    card(
      "Timeline",
      chartLegend(),
      reply.buckets.length > 0 ? timelineChart(route, reply.buckets, refs) : empty("No commit in that time"),
      refLinks(route, refs),
      rollbacks,
    ),
    card(
      counted(reply.total, "commit"),
      progress,
      filters(route, reply),
      reply.commits.length > 0
        ? commitList(route, reply.commits, refs)
        : empty("No commit matches", "Clear a filter to see more."),
      pager(route, reply.total, reply.page_rows),
    ),
  ];
}

export function historyView(visit) {
  const { route, table } = visit;
  if (!table.head)
    return h("section.card", empty("No commits yet", "The first write to this table starts its history."));
  const wanted = Object.fromEntries([...FILTERS, "order", "page"].map((name) => [name, route.get(name)]));
  const rollbacks = rollbackList(
    visit,
    table.format === "iceberg" && !route.get("branch") ? visit.ask("rollbacks") : null,
  );
  return visit.part("Reading the history", (show) =>
    loadCommits(visit, wanted, (reply) => drawHistory(visit, reply, rollbacks), show),
  );
}

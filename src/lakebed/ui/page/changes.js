// Changed rows and columns: of a commit, between two versions, or as a repair would change them.

import { h } from "./dom.js";
import { count, counted } from "./format.js";
import { grid, guessKey } from "./grid.js";
import { badge, card, chip, empty, failure, list, notice, pager } from "./widgets.js";

// By the start of `_change_type`: the class, what happened, and what a repair would do.
const KINDS = {
  conflict: ["blocked", "in conflict", "in conflict"],
  duplicate: ["blocked", "there again", "there again"],
  possible_duplicate: ["blocked", "maybe there again", "maybe there again"],
  insert: ["inserted", "inserted", "to insert"],
  update: ["updated", "updated", "to update"],
  delete: ["deleted", "deleted", "to delete"],
};

const kindOf = (changeType) => (changeType.startsWith("update") ? "update" : changeType);

/** The number of listed rows of a kind, or of all kinds. An update is two. */
export const rowsOfKind = (reply, kind) =>
  reply.counts.reduce((sum, each) => sum + (!kind || kindOf(each.kind) === kind ? Number(each.rows) : 0), 0);

export const kindCell = (kind, isPreview) => h("td.kind", KINDS[kind][isPreview ? 2 : 1]);

/**
 * The page's rows for `grid`, each update as one. `extra` holds the columns after `_change_type`, which is column
 * `width`. The reply has the first row of the next page too, in case that ends an update.
 */
export function pairRows(reply, width, isFirstPage) {
  const rows = [];
  reply.rows.forEach((cells, index) => {
    const changeType = cells[width];
    const values = cells.slice(0, width);
    if (changeType === "update_postimage" && reply.rows[index - 1]?.[width] === "update_preimage") {
      Object.assign(rows.at(-1), { before: rows.at(-1).values, values });
    } else if (index < reply.page_rows && (isFirstPage || index > 0 || changeType !== "update_postimage")) {
      rows.push({
        values,
        type: kindOf(changeType),
        kind: KINDS[kindOf(changeType)][0],
        extra: cells.slice(width + 1),
      });
    }
  });
  return rows;
}

/** Chips that choose the columns which identify a row. `key=` in the address stands for none. */
export function keyPicker(route, columns, key, changes = {}) {
  const option = (name) => {
    const next = key.includes(name) ? key.filter((other) => other !== name) : [...key, name];
    return chip(name, route.with({ ...changes, key: next.length > 0 ? next : "" }), key.includes(name), `key ${name}`);
  };
  return h(
    "div.choices",
    { role: "group", "aria-label": "Key" },
    h("span.muted", "Match rows by"),
    columns.map(option),
  );
}

/** Beside an error, which the chosen key may have caused. */
export const otherKeys = ({ route, table }) =>
  route.all("key").length > 0 && keyPicker(route, table.columns, route.all("key"));

/** Asks with the address's key, or else with a guessed one, which is dropped if it does not fit. */
export async function askWithKey(visit, endpoint, parameters, guess = guessKey(visit.table.columns)) {
  const { route } = visit;
  const ask = async (key) => ({
    ...(await visit.ask(endpoint, { ...parameters, key, kind: route.get("kind"), page: route.get("page") })),
    key,
  });
  if (route.parameters.has("key")) return ask(route.all("key"));
  const question = JSON.stringify([endpoint, parameters]);
  if (guess.length === 0 || visit.table.keylessQuestion === question) return ask([]);
  return ask(guess).catch(async () => {
    const reply = await ask([]);
    visit.table.keylessQuestion = question;
    return reply;
  });
}

export const cutShortNotice = (reply) =>
  rowsOfKind(reply) === Number(reply.most_rows) &&
  notice("warning", `Only ${counted(reply.most_rows, "row")} of a larger change are counted and shown.`);

export function changedRows(route, reply, { title, isPreview = false, tools = null, linkKey = reply.key }) {
  const chosen = route.get("kind");
  const kindChip = ([kind, [classes, done, planned]]) => {
    const rows = Math.ceil(rowsOfKind(reply, kind) / (kind === "update" ? 2 : 1));
    const label = [h("i", { class: classes }), h("strong", count(rows)), ` ${isPreview ? planned : done}`];
    return rows > 0 && chip(label, route.with({ kind: kind === chosen ? null : kind }), kind === chosen, kind);
  };
  const width = reply.columns.length - 1;
  const rows = pairRows(reply, width, (route.get("page") ?? "1") === "1");
  for (const row of rows) row.lead = kindCell(row.type, isPreview);
  return card(
    title,
    h("div.choices", Object.entries(KINDS).map(kindChip)),
    cutShortNotice(reply),
    rowsOfKind(reply) > 0 && tools,
    rows.length > 0
      ? grid(route, reply.columns.slice(0, width), rows, { key: linkKey, lead: ["Change"] })
      : empty(rowsOfKind(reply) > 0 ? "No rows on this page" : isPreview ? "No row would change" : "No row differs"),
    pager(route, rowsOfKind(reply, chosen), reply.page_rows),
  );
}

function columnChange({ old_name, old_type, new_name, new_type }) {
  const both = (before, after) =>
    before !== null && after !== null && before !== after
      ? [h("del", before), h("span.arrow", " → "), h("ins", after)]
      : (after ?? before);
  const change =
    old_name === null
      ? badge("added", "good")
      : new_name === null
        ? badge("dropped", "danger")
        : badge(old_type === new_type ? "renamed" : "changed", "warning");
  return h(
    "tr",
    h("td", change),
    h("td", h("code", both(old_name, new_name))),
    h("td.wide", h("code", both(old_type, new_type))),
  );
}

/** Empty when the columns are the same, and when a version cannot be read, which the rows' part reports. */
export function schemaChanges(visit, range) {
  const part = h("div.stack");
  const draw = ({ changes }) =>
    changes.length > 0 &&
    part.append(card("Columns", null, list("", [["Change"], ["Column"], ["Type"]], changes.map(columnChange))));
  visit.ask("schema", range).then(draw, () => {});
  return part;
}

/** The columns and rows in which two versions differ. `range` has `from`, and `to` unless that is now. */
export function difference(visit, range) {
  const { route } = visit;
  const rows = async () => {
    const reply = await askWithKey(visit, "diff", range).catch((error) => ({ error }));
    if (reply.error) return [failure(reply.error), otherKeys(visit)];
    const columns = reply.columns.slice(0, -1).map((column) => column.name);
    const canPair = reply.counts.length > 1 || route.parameters.has("key");
    return changedRows(route, reply, { title: "Rows", tools: canPair && keyPicker(route, columns, reply.key) });
  };
  return [schemaChanges(visit, range), visit.part("Comparing the rows", rows)];
}

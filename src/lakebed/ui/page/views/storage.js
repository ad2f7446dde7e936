// Live bytes against history, and what each retention would free.

import { h } from "../dom.js";
import { bytes, count, counted, duration, percent } from "../format.js";
import { statement } from "../statement.js";
import { badge, card, facts, linkedRow, list, notice } from "../widgets.js";

const meter = (...parts) =>
  h(
    "div.meter",
    parts.map(([kind, share]) => share > 0 && h("i", { class: kind, style: { width: `${share * 100}%` } })),
  );

function overview([current, ...older]) {
  const live = Number(current.bytes_held);
  const history = older.reduce((sum, row) => sum + Number(row.bytes_held), 0);
  const total = live + history || 1;
  const amount = (kind, size) =>
    h("span", h("i", { class: kind }), bytes(size), h("span.muted", ` ${percent(size / total)}`));
  return card(
    "Live data and history",
    null,
    meter(["count", live / total], ["updated", history / total]),
    facts({
      "Current data and metadata": amount("count", live),
      "Only older versions": amount("updated", history),
      "Versions that can be read": count([current, ...older].at(-1).versions_kept),
    }),
  );
}

function vacuumAdvice(table, chosen, own) {
  if (chosen.files_freed === "0" && chosen.versions_freed === "0") {
    return h("p.muted", "This retention frees nothing now. Choose another row to see its statement.");
  }
  const isShorter = Number(chosen.retention_hours) < Number(own?.retention_hours);
  const retain = chosen === own ? "" : ` RETAIN ${chosen.retention_hours} HOURS`;
  const title = `This frees ${bytes(chosen.bytes_freed)}, and gives up ${counted(chosen.versions_freed, "version")} for good`;
  const risk = "It is shorter than the table's retention, so other engines may still be reading those files.";
  return [
    notice(isShorter ? "warning" : "plain", title, isShorter && h("p", risk)),
    statement(`VACUUM ${table.typedName}${retain}${isShorter ? " FORCE" : ""};`),
  ];
}

async function storagePage(visit) {
  const { route, table } = visit;
  const retentions = (table.retentions ??= (await visit.ask("storage")).retentions);
  const own = retentions.find((row) => row.is_table_retention === "true");
  const chosen = retentions.find((row) => row.retention_hours === route.get("hours")) ?? own;
  const most = Math.max(1, ...retentions.map((row) => Number(row.bytes_freed)));
  const row = (each) => {
    const hours = each.retention_hours;
    const link = {
      href: route.with({ hours }),
      "data-focus": `hours ${hours}`,
      "aria-current": each === chosen && "true",
    };
    return linkedRow(
      { class: each === chosen && "chosen" },
      h(
        "td",
        h(
          "div.operation",
          h("a.row-link", link, hours === "0" ? "No history" : duration(hours)),
          each === own && badge("current", "accent"),
        ),
      ),
      h("td.number", count(each.versions_kept)),
      h("td.number", count(each.versions_freed)),
      h("td.number.optional", count(each.files_freed)),
      h("td.number", bytes(each.bytes_freed)),
      h("td.wide.optional", meter(["updated", each.bytes_freed / most])),
    );
  };
  const headings = [
    ["Keep"],
    ["Versions kept", "number"],
    ["Versions freed", "number"],
    ["Files freed", "number optional"],
    ["Space freed", "number"],
    ["", "optional"],
  ];
  return [
    overview(retentions),
    card(
      "What each retention would free",
      null,
      list("retentions", headings, retentions.map(row)),
      chosen && vacuumAdvice(table, chosen, own),
    ),
  ];
}

export const storageView = (visit) => visit.part("Measuring the history", () => storagePage(visit));

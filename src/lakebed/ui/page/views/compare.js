// The difference between any two versions.

import { difference } from "../changes.js";
import { h } from "../dom.js";
import { card, empty, field, form, POINT_HINT, pointInput } from "../widgets.js";

export function compareView(visit) {
  const { route, table } = visit;
  const from = route.get("from") ?? table.head?.previous_version;
  const to = route.get("to");
  const addressOf = (values) =>
    route.with({ from: values.from.trim() || null, to: values.to.trim() || null, kind: null });
  return [
    card(
      "Compare two versions",
      h("span.muted", POINT_HINT),
      form(addressOf, "Compare", field("From", pointInput("from", from)), field("To", pointInput("to", to, "now"))),
    ),
    from ? difference(visit, { from, to }) : h("section.card", empty("There is no earlier version to compare with")),
  ];
}

// Small parts that several views use.

import { h } from "./dom.js";
import { count } from "./format.js";
import { go } from "./route.js";

export const loading = (activity) => h("p.state", { role: "status" }, h("span.spinner"), `${activity}…`);

export const empty = (title, ...advice) =>
  h("div.state.empty", h("strong", title), advice.length > 0 && h("p", advice));

/** `tone` is `good`, `warning`, `danger` or `plain`. */
export const notice = (tone, title, ...details) =>
  h("div.notice", { class: tone, role: tone === "danger" ? "alert" : "status" }, h("strong", title), details);

export const failure = (error, title = "This cannot be shown") =>
  notice("danger", title, h("p.message", error.message));

export const badge = (text, tone = "plain") => h("span.badge", { class: tone }, text);

export const card = (title, aside, ...content) => h("section.card", h("header", h("h2", title), aside), content);

/** Labelled values, from an object. It leaves out those that are null. */
export const facts = (values) =>
  h(
    "dl.facts",
    Object.entries(values).map(([name, value]) => value !== null && h("div", h("dt", name), h("dd", value))),
  );

export const field = (label, control) => h("label.field", h("span", label), control);

/** A link that is one of several choices, and keeps the focus when it is followed. */
export const chip = (label, href, isChosen, focus = label) =>
  h("a.chip", { href, "aria-current": isChosen && "true", "data-focus": `chip ${focus}` }, label);

/** A menu for one parameter of the address. `choices` are pairs of value and label. */
export function menu(route, name, choices) {
  const chosen = route.get(name) ?? "";
  const all = choices.some(([value]) => value === chosen) ? choices : [...choices, [chosen, chosen]];
  return h(
    "select",
    { "data-focus": name, onchange: (event) => go(route.with({ [name]: event.target.value || null })) },
    all.map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
  );
}

/** `addressOf` gets the values of the form's inputs by name. */
export function form(addressOf, button, ...fields) {
  const onsubmit = (event) => {
    event.preventDefault();
    go(addressOf(Object.fromEntries(new FormData(event.target))));
  };
  return h("form.filters", { onsubmit }, fields, h("button.primary", { "data-focus": "submit" }, button));
}

export const POINT_HINT = "Give a version, a time such as 2026-06-01 12:00, or an Iceberg branch or tag.";

export const pointInput = (name, value, placeholder) =>
  h("input.point", { name, value, placeholder, "data-focus": name, autocomplete: "off", spellcheck: "false" });

/** `headings` are pairs of label and class. */
export const list = (name, headings, rows) =>
  h(
    "div.scroll",
    h(
      "table.list",
      { class: name },
      h(
        "thead",
        h(
          "tr",
          headings.map(([label, classes]) => h("th", { class: classes, scope: "col" }, label)),
        ),
      ),
      h("tbody", rows),
    ),
  );

/** A click anywhere in the row follows its `.row-link`, unless it selected text. */
export function linkedRow(attributes, ...cells) {
  const onclick = (event) => {
    if (event.target.closest("a") || !getSelection().isCollapsed) return;
    event.currentTarget.querySelector("a.row-link")?.click();
  };
  return h("tr", { ...attributes, onclick }, cells);
}

export function pager(route, total, pageRows) {
  const last = Math.max(1, Math.ceil(Number(total) / pageRows));
  const page = Number(route.get("page") ?? 1);
  if (last === 1 && page === 1) return null;
  const step = (label, to, key) => {
    const isPossible = to !== page && to >= 1 && to <= last;
    const link = { href: route.with({ page: to }), "data-key": key, "data-focus": `pager ${label}` };
    return h("a.button", isPossible ? link : { "aria-disabled": "true" }, label);
  };
  return h("nav.pager", { "aria-label": "Pages" }, h("span", `Page ${count(page)} of ${count(last)}`), [
    step("First", 1),
    step("Previous", page - 1, "["),
    step("Next", page + 1, "]"),
    step("Last", last),
  ]);
}

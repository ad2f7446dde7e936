// A statement for the user to copy and run. The page never runs one.

import { h } from "./dom.js";

const shellWord = (text) => (/^[\w/.:@+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

function copyButton(selector, label, text, key) {
  const button = h(selector, { "data-key": key, "aria-live": "polite" }, label);
  button.addEventListener("click", async () => {
    button.textContent = await navigator.clipboard.writeText(text()).then(
      () => "Copied",
      () => "The browser refused",
    );
    setTimeout(() => (button.textContent = label), 1500);
  });
  return button;
}

export function statement(sql) {
  const command = () =>
    `lakebed -w ${shellWord(document.getElementById("warehouse").textContent)} -c ${shellWord(sql)}`;
  return h(
    "div.statement",
    h("code", sql),
    h(
      "div.actions",
      copyButton("button.primary", "Copy SQL", () => sql, "c"),
      copyButton("button", "Copy command", command),
    ),
  );
}

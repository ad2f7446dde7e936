// The keys that index.html lists. An element with `data-key` is clicked by that key.

function moveAmongRows(step) {
  const links = [...document.querySelectorAll("main a.row-link")].filter((link) => link.checkVisibility());
  const index = links.indexOf(document.activeElement);
  links[index < 0 ? 0 : index + step]?.focus();
}

const ACTIONS = new Map([
  ["j", () => moveAmongRows(1)],
  ["k", () => moveAmongRows(-1)],
  ["/", () => document.querySelector("main .filters :is(input, select)")?.focus()],
  ["?", () => document.getElementById("keys").togglePopover()],
]);

export function listenForKeys() {
  addEventListener("keydown", (event) => {
    if (event.target.matches("input, select")) {
      if (event.key === "Escape") document.querySelector("main").focus({ preventScroll: true });
      return;
    }
    // AltGr, which types brackets on many keyboards, counts as Ctrl and Alt together.
    if (event.metaKey || event.ctrlKey !== event.altKey) return;
    const target = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
    const action = ACTIONS.get(event.key) ?? (target && (() => target.click()));
    if (!action) return;
    event.preventDefault();
    action();
  });
}

// The theme is the system's until the button chooses one.

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

export function setUpTheme(button) {
  const theme = () => localStorage.getItem("theme") ?? (systemIsDark.matches ? "dark" : "light");
  const other = () => (theme() === "dark" ? "light" : "dark");
  const apply = () => {
    document.documentElement.style.colorScheme = theme();
    button.textContent = other() === "dark" ? "Dark theme" : "Light theme";
  };
  button.addEventListener("click", () => {
    localStorage.setItem("theme", other());
    apply();
  });
  systemIsDark.addEventListener("change", apply);
  apply();
}

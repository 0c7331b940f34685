// Light or dark: the system's choice, until the user makes another.

const KEY = "streamtar.theme";
const root = document.documentElement;

export function restoreTheme() {
  root.dataset.theme = localStorage.getItem(KEY) ?? "system";
}

export function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const shown = root.dataset.theme === "system" ? system : root.dataset.theme;
  const next = shown === "dark" ? "light" : "dark";
  localStorage.setItem(KEY, next === system ? "system" : next);
  restoreTheme();
}

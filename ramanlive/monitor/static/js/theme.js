// The dark or light theme, and the colours and sizes that canvases take from the style sheet.

import { $ } from "./dom.js";

const root = document.documentElement;
const colours = new Map();
export const themeChanges = new EventTarget();

function apply(theme) {
  root.dataset.theme = theme;
  colours.clear();
  themeChanges.dispatchEvent(new Event("change"));
}

export function colour(name) {
  if (!colours.has(name)) colours.set(name, getComputedStyle(root).getPropertyValue(`--${name}`));
  return colours.get(name);
}

export const remPixels = () => parseFloat(getComputedStyle(root).fontSize);
export const font = (pixels, weight = 400) =>
  `${weight} ${Math.round(pixels)}px Inter, system-ui, sans-serif`;

// Dark unless chosen otherwise: a bright screen is stray light in a Raman lab.
apply(localStorage.getItem("theme") ?? "dark");
$("#theme").addEventListener("click", () => {
  apply(root.dataset.theme === "dark" ? "light" : "dark");
  localStorage.setItem("theme", root.dataset.theme);
});

// Banners for what is wrong. An alarm also frames the screen in red and marks the tab's title.

import { $, element, reconcile, setLevel, setText } from "../dom.js";

const dismissed = new Map(); // the occurrence last dismissed, by title
let current = [];

function banner({ title, occurrence }) {
  const made = element("div", {}, element("strong", {}, title), element("span"));
  if (occurrence == null) return made;
  const onclick = () => {
    dismissed.set(title, made.item.occurrence);
    showAlerts(current);
  };
  made.append(element("button", { onclick }, "Dismiss"));
  return made;
}

export function showAlerts(alerts) {
  current = alerts;
  const shown = alerts.filter(
    ({ title, occurrence }) => occurrence == null || dismissed.get(title) !== occurrence,
  );
  reconcile($("#alerts"), shown, {
    key: (alert) => alert.title,
    create: banner,
    update(made, { level, text }) {
      setLevel(made, level);
      setText(made.children[1], text);
    },
  });
  const alarm = shown.find((alert) => alert.level === "alarm");
  document.body.classList.toggle("alarmed", Boolean(alarm));
  const title = alarm ? `⚠ ${alarm.title} · ramanlive` : "ramanlive";
  if (document.title !== title) document.title = title;
}

// Markers, labels, controls, gaps and notices, newest first. A click goes to that frame.

import { $, element, reconcile, setHidden, setLevel } from "../dom.js";
import { clock, count } from "../format.js";
import { view } from "../view.js";

const PREFIXES = { marker: "Marker", label: "Label", gap: "Gap", skip: "Skipped" };
const LEVELS = {
  marker: "good",
  label: "good",
  gap: "alarm",
  warning: "warning",
  notice: "warning",
  skip: "warning",
};

function line({ kind, text, frame, unix_s: time }) {
  const words = element("span", {}, [PREFIXES[kind], text].filter(Boolean).join(": "));
  const properties = { title: `Frame ${count(frame)}`, onclick: () => view.centreOn(frame) };
  const made = element("li", properties, element("time", {}, clock(time)), words);
  setLevel(made, LEVELS[kind]);
  return made;
}

export function showLog(lines) {
  setHidden($("#no-lines"), lines.length > 0);
  reconcile($("#log-lines"), lines, {
    key: ({ unix_s: time, text }) => `${time} ${text}`,
    create: line,
  });
}

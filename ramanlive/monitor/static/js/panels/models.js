// Each classifier's call on the spectrum shown, its counts so far, and the labelling buttons.

import { send } from "../commands.js";
import { $, element, onSubmit, reconcile, setLevel, setText } from "../dom.js";
import * as format from "../format.js";

let counts = new Map();
let shownFrame = null;

export function showCalls(spectrum) {
  shownFrame = spectrum.frame;
  const calls = new Map((spectrum.calls ?? []).map((call) => [call.model, call]));
  reconcile($("#calls"), [...new Set([...counts.keys(), ...calls.keys()])], {
    key: (model) => model,
    create: (model) =>
      element(
        "div",
        { className: "call" },
        element("header", {}, element("h2", {}, model), element("span", { className: "note" })),
        element("div", { className: "answer" }, element("strong"), element("span")),
        element("p", { className: "note" }),
        element("ol"),
      ),
    update(card, model) {
      const call = calls.get(model);
      const confidence = format.confidence(call?.confidence);
      setText($("header .note", card), call ? `version ${call.version}` : "");
      setText($("strong", card), call?.unknown ? "unknown" : (call?.best ?? "–"));
      setLevel($("strong", card), call?.unknown ? "warning" : "");
      setText($(".answer span", card), call && !call.unknown ? confidence : "");
      setText(
        $("p", card),
        call?.unknown ? `Unlike the training data. Nearest: ${call.best}` : "Frames in each class",
      );
      showCounts($("ol", card), counts.get(model) ?? []);
    },
  });
  // Without a classifier, labelling only gathers training data, and sits among the controls.
  const panel = $("#models");
  if (panel.hidden && $("#calls").firstChild) {
    panel.hidden = false;
    panel.append($("#label"));
  }
}

function showCounts(list, classes) {
  const most = Math.max(...classes.map(([, n]) => n), 1);
  const unknownLast = classes.toSorted(([a], [b]) => (a === null) - (b === null));
  reconcile(list, unknownLast, {
    key: ([name]) => name,
    create: ([name]) =>
      element("li", {}, element("span", {}, name ?? "unknown"), element("i"), element("span")),
    update(item, [, n]) {
      item.children[1].style.width = format.percent(n / most);
      setText(item.lastChild, format.count(n));
    },
  });
}

export function showClasses(classes) {
  counts = new Map(classes.counts);
  reconcile($("#label-buttons"), classes.labels, {
    key: (text) => text,
    create: (text) =>
      element("button", { type: "button", title: text, onclick: () => label(text) }, text),
  });
}

function label(text) {
  return send(
    { command: "label", text, frame: shownFrame },
    `Frame ${shownFrame} labelled ${text}`,
  );
}

onSubmit($("#label"), async (text) => (await label(text)) && $("#label").reset());

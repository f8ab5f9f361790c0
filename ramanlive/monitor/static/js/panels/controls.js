// The controls of a run or a replay. Each shows only while the source obeys it.

import { say, send } from "../commands.js";
import { $, $$, element, onKey, onSubmit, reconcile, setHidden } from "../dom.js";
import { view } from "../view.js";

const SPEEDS = [0.25, 0.5, 1, 2, 5, 10, 30, 100, 1000];
const MAX_EXPOSURE_S = 3600;
const exposure = $("#exposure").elements.value;
const note = $("#marker").elements.value;
const [speed, slider] = [$("#speed"), $("#seek-slider")];
let allowed = [];
let markerNotes = [];
let shownExposure;
let seeking = false;

export function showControls({ controls, source }) {
  allowed = controls;
  for (const control of $$("[data-control]"))
    setHidden(control, !controls.includes(control.dataset.control));
  setHidden($("#controls"), !controls.length);
  if (!controls.length) return;
  const idle = ["paused", "stopped"].includes(source.state);
  $("[data-control=start]").disabled = !idle;
  $("[data-control=pause]").disabled = idle || source.state === "finished";
  $("[data-control=stop]").disabled = source.state === "stopped";
  $("[data-control=next_particle]").textContent =
    source.n_particles == null ? "New scan" : "Next particle";
  if (source.exposure_s !== shownExposure && document.activeElement !== exposure) {
    shownExposure = source.exposure_s;
    exposure.value = shownExposure == null ? "" : +shownExposure.toPrecision(4);
  }
  if (source.replay_n_frames != null) showReplay(source);
}

function showReplay({ replay_speed: current, replay_frame: frame, replay_n_frames: nFrames }) {
  const speeds = [...new Set([...SPEEDS, current ?? 1])].sort((a, b) => a - b);
  reconcile(speed, [...speeds.map(String), "max"], {
    key: (value) => value,
    create: (value) => new Option(value === "max" ? "Flat out" : `${value}×`, value),
  });
  if (document.activeElement !== speed) speed.value = current ?? "max";
  slider.max = $("#seek").elements.value.max = nFrames - 1;
  if (!seeking) slider.value = frame;
}

export function showMarkerNotes(notes) {
  markerNotes = notes;
  reconcile($("#marker-keys"), notes, {
    key: (text) => text,
    create: (text) =>
      element(
        "button",
        { title: text, onclick: () => mark(text) },
        element("kbd", {}, notes.indexOf(text) + 1),
        ` ${text}`,
      ),
  });
}

export async function seek(frame) {
  if (await send({ command: "seek", frame }, `Replaying from frame ${frame} of the file`))
    view.follow();
}

function mark(text) {
  return (
    allowed.includes("marker") &&
    send({ command: "marker", text }, text ? `Marked: ${text}` : "Marked")
  );
}

async function markWithNote() {
  if (!(await mark(note.value.trim()))) return;
  note.value = "";
  note.blur();
}

for (const command of ["start", "pause", "stop", "next_particle"]) {
  $(`[data-control=${command}]`).addEventListener("click", () => send({ command }));
}
for (const button of $$("#references button")) {
  button.addEventListener("click", () =>
    send({ command: "reference", kind: button.value }, `Taking a ${button.value}`),
  );
}
onSubmit($("#exposure"), (text) => {
  const seconds = Number(text.replace(",", "."));
  if (!(seconds > 0 && seconds <= MAX_EXPOSURE_S))
    return say(`Give an exposure above 0 and up to ${MAX_EXPOSURE_S} s.`, "alarm");
  // The field goes back to what the run reports, which tells if the instrument took another value.
  shownExposure = undefined;
  exposure.blur();
  send({ command: "exposure", exposure_s: seconds }, `Exposure ${seconds} s`);
});
onSubmit($("#measure"), (sample) => send({ command: "measure", sample }, `Measuring ${sample}`));
onSubmit($("#seek"), (text) => seek(Number(text)));
onSubmit($("#marker"), markWithNote);
onKey("m", markWithNote);
for (let key = 1; key <= 9; key++)
  onKey(String(key), () => markerNotes[key - 1] && mark(markerNotes[key - 1]));

speed.addEventListener("change", () => {
  send({ command: "speed", speed: speed.value === "max" ? null : Number(speed.value) });
  speed.blur();
});
slider.addEventListener("input", () => {
  seeking = true;
  $("#seek").elements.value.value = slider.value;
});
slider.addEventListener("change", () => seek(Number(slider.value)).then(() => (seeking = false)));

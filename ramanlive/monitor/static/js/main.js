// Hands each part of an update to its panel. Plots repaint at once, and words four times a second.

import { $, $$, setHidden } from "./dom.js";
import { connect } from "./link.js";
import { showAlerts } from "./panels/alerts.js";
import { showControls, showMarkerNotes } from "./panels/controls.js";
import { showEvents } from "./panels/events.js";
import { showLog } from "./panels/log.js";
import { showMatrix } from "./panels/matrix.js";
import { showCalls, showClasses } from "./panels/models.js";
import { showSites } from "./panels/sites.js";
import { captionSpectra, drawSpectra, rows, showMarks } from "./panels/spectra.js";
import { showStage } from "./panels/stage.js";
import { showState, showStatus } from "./panels/status.js";
import { drawTimeline, showDensity } from "./panels/timeline.js";
import { drawTraces, readTraces } from "./plots/traces.js";
import { font } from "./theme.js";
import { view } from "./view.js";

const PANELS = {
  marks: showMarks,
  events: showEvents,
  classes: showClasses,
  timeline: showDensity,
  matrix: showMatrix,
  sites: showSites,
  stage: showStage,
  log({ lines, marker_notes: notes }) {
    showLog(lines);
    showMarkerNotes(notes);
  },
};

let status = null;
let spectrum = null;

function onUpdate(updates) {
  for (const update of updates) {
    // The service was started again on the same port, and nothing shown belongs to this run.
    if (status && update.status && update.status.recording !== status.recording)
      return location.reload();
    status = update.status ?? status;
    spectrum = update.spectrum ?? spectrum;
    if (update.picture) {
      const { first, stop, span } = update.picture;
      rows.add(update.picture);
      view.shown = { first, stop, span };
    }
    view.nFrames = Math.max(status.n_frames, view.shown.stop);
    for (const [name, show] of Object.entries(PANELS)) if (update[name]) show(update[name]);
  }
  const has = (name) => updates.some((update) => update[name]);
  if (spectrum && (has("picture") || has("marks"))) {
    drawSpectra(spectrum);
    drawTraces(rows, view.following);
    document.dispatchEvent(new Event("repaint"));
  }
  if (has("status") || !view.following) showWords();
}

function showWords() {
  document.body.classList.remove("offline");
  const { source } = status;
  const analyses = status.has_tracked ? status.analyses : [];
  for (const part of $$("[data-tracking]")) setHidden(part, !analyses.includes("tracking"));
  setHidden($("#matrix"), !analyses.includes("correlation"));
  showAlerts(status.alerts);
  showStatus(status, spectrum);
  showControls(status);
  drawTimeline(!status.finished && source?.state !== "finished");
  if (!spectrum) return;
  captionSpectra();
  showCalls(spectrum);
  readTraces(spectrum.values);
}

function lastWords({ finished, error, was_stopped: wasStopped, source }) {
  if (finished) return "Give the view command again to carry on.";
  if (error) return `The run had stopped early. ${error}`;
  if (!wasStopped) return "The run had finished.";
  const { particle, n_particles: nParticles } = source;
  return `The run was stopped${nParticles ? ` at particle ${particle} of ${nParticles}` : ""}.`;
}

function onLost() {
  const over = status?.finished || status?.was_stopped || status?.source?.state === "finished";
  document.body.classList.add("offline");
  showState("offline", over ? "" : "alarm");
  showControls({ controls: [] });
  showAlerts([
    over
      ? { level: "warning", title: "The service has closed", text: lastWords(status) }
      : {
          level: "alarm",
          title: "No connection to the service",
          text: "What is shown is old. Reconnecting.",
        },
  ]);
}

// Canvases do not repaint when a font arrives.
await document.fonts.load(font(16));
connect({ view, onUpdate, onLost });

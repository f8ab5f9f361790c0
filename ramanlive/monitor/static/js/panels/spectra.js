// The main panel: the spectrum, its residual and the waterfall, on one zoomable axis.

import { $, $$, onKey, setHidden, setText } from "../dom.js";
import * as format from "../format.js";
import { nearestIndex } from "../plots/ranges.js";
import { SpectrumPlot } from "../plots/spectrum.js";
import { Waterfall } from "../plots/waterfall.js";
import { Zoom } from "../plots/zoom.js";
import { Rows } from "../rows.js";
import { remPixels } from "../theme.js";
import { view } from "../view.js";

const SPANS = [50, 100, 250, 500, 1000, 2500, 5000, 10000, 20000];
const WATERFALL_MARGINS_REM = 3.5;
const SPANS_PER_WHEEL_PIXEL = 1 / 800;

export const rows = new Rows();
const zoom = new Zoom();
const raw = new SpectrumPlot({
  container: $("#spectrum"),
  zoom,
  label: "Counts",
  colours: ["raw", "background"],
});
const residual = new SpectrumPlot({
  container: $("#residual"),
  zoom,
  label: "Counts",
  colours: ["residual"],
  headroom: 0.3,
});
const waterfall = new Waterfall({
  container: $("#waterfall"),
  scale: $("#waterfall-scale"),
  readout: $("#waterfall-readout"),
  rows,
  zoom,
  onPick: (frame) => view.hold(frame),
});
let shown = null;

export function drawSpectra(spectrum) {
  const { axis } = rows;
  const steady = view.following && shown?.scan === spectrum.scan;
  shown = spectrum;
  zoom.setAxis(axis);
  // Once there, the residual keeps its place: the layout must not jump at each focus scan.
  if (spectrum.residual) for (const part of $$("[data-with-residual]")) setHidden(part, false);
  const alone = $("#residual").hidden;
  raw.draw({
    axis,
    lines: [spectrum.counts, spectrum.background],
    xLabels: alone ? "all" : "none",
    steady,
  });
  const lines = [spectrum.residual ?? new Float32Array(axis.x.length).fill(NaN)];
  if (!alone) residual.draw({ axis, lines, peaks: spectrum.peaks, xLabels: "ticks", steady });
  waterfall.pickedFrame = view.wanted.frame;
  waterfall.draw();
  readCursor();
}

export function showMarks(marks) {
  rows.marks = marks;
}

export function captionSpectra() {
  if (!shown) return;
  const {
    frame,
    time_s: time,
    scan,
    scan_name: name,
    scan_kind: kind,
    coordinates,
    faults = [],
  } = shown;
  const caption = [
    `Frame ${format.count(frame)}`,
    time != null && `${format.fixed(time, time < 100 ? 2 : 1)} s`,
    `${kind === "series" ? "scan" : `${kind} scan`} ${scan}`,
    name,
    ...coordinates.map(([coordinate, value]) =>
      coordinate.replace(/(_um)?$/, (um) => ` ${format.number(value, 4)}${um && " µm"}`),
    ),
    ...faults,
  ];
  setText($("#shown-frame"), format.joined(...caption));
  setText(
    $("#span").options[0],
    view.wanted.span ? "Auto" : `Auto (${format.count(view.shown.span)} frames)`,
  );
  for (const button of $$("#layers button")) button.ariaPressed = button.value === rows.layer;
}

function readCursor() {
  const readout = $("#spectrum-readout");
  if (!zoom.cursor || !shown) return setText(readout, "");
  const point = nearestIndex(rows.axis.x, zoom.cursor.x);
  const values = Object.entries({
    raw: shown.counts,
    background: shown.background,
    residual: shown.residual,
  })
    .filter(([, line]) => line)
    .map(([name, line]) => `${name} ${format.number(line[point])}`);
  setText(readout, format.joined(format.position(rows.axis.x[point], rows.axis), ...values));
}

function stepFrame(step) {
  if (!shown) return;
  const frame = Math.min(Math.max(shown.frame + step, 0), view.nFrames - 1);
  if (frame >= rows.first && frame < rows.stop) view.hold(frame);
  else view.centreOn(frame);
}

zoom.addEventListener("cursor", readCursor);
zoom.addEventListener("zoom", () => setHidden($("#reset-zoom"), !zoom.chosen));
$("#reset-zoom").addEventListener("click", () => zoom.choose(null));
onKey("arrowup", () => stepFrame(1));
onKey("arrowdown", () => stepFrame(-1));

$("#span").append(
  new Option("Auto", ""),
  ...SPANS.map((span) => new Option(`${format.count(span)} frames`, span)),
);
$("#span").addEventListener("change", ({ target }) => {
  view.change({ span: Number(target.value) || null });
  target.blur();
});
for (const button of $$("#layers button"))
  button.addEventListener("click", () => view.change({ layer: button.value }));
$("#show-tracks").addEventListener("change", ({ target }) => {
  waterfall.showTracks = target.checked;
  waterfall.draw();
});
$("#contrast").addEventListener("input", ({ target }) => {
  waterfall.image.brightness = Number(target.value);
  waterfall.draw();
});
$("#waterfall").addEventListener(
  "wheel",
  (event) => {
    if (event.ctrlKey) return;
    event.preventDefault();
    const stop =
      (view.wanted.stop ?? rows.stop) - event.deltaY * SPANS_PER_WHEEL_PIXEL * view.shown.span;
    if (stop >= view.nFrames || (view.following && event.deltaY <= 0)) view.follow();
    else view.scrollTo(stop);
  },
  { passive: false },
);

// No more rows than lines of pixels, so that none can fall between two lines.
new ResizeObserver(([{ contentRect }]) => {
  const lines = (contentRect.height - WATERFALL_MARGINS_REM * remPixels()) * devicePixelRatio;
  view.change({ max_rows: Math.min(Math.max(Math.floor(lines), 20), 2000) });
}).observe($("#waterfall"));

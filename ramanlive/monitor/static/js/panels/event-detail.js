// One event: its mean spectrum, waterfall, track positions, pair labels and configuration.

import { say } from "../commands.js";
import { $, $$, element, onKey, setCells, setHidden, setText } from "../dom.js";
import * as format from "../format.js";
import { decode } from "../message.js";
import { Chart, WHOLE_STEPS, withGaps } from "../plots/chart.js";
import { extent, padded } from "../plots/ranges.js";
import { SpectrumPlot } from "../plots/spectrum.js";
import { Waterfall } from "../plots/waterfall.js";
import { Zoom } from "../plots/zoom.js";
import { Rows } from "../rows.js";
import { view } from "../view.js";
import { seek } from "./controls.js";

// For the strongest tracks; each can be told apart on the waterfall and in both themes.
const TRACK_COLOURS = ["#1fb6c9", "#e8873a", "#58b847", "#b57bee", "#e8608f", "#4d8df0", "#c4a80a"];
const OTHER_TRACKS = "#8892a4";
const TRACKS_PER_SCAN = 2 ** 32;
const REFRESH_MS = 2000;

const panel = $("#event-detail");
const [rows, zoom] = [new Rows(), new Zoom()];
const spectrum = new SpectrumPlot({
  container: $("#event-spectrum"),
  zoom,
  label: "Counts",
  colours: ["residual"],
  headroom: 0.25,
});
const waterfall = new Waterfall({
  container: $("#event-waterfall"),
  scale: $("#event-scale"),
  readout: $("#event-readout"),
  rows,
  zoom,
});
const positions = new Chart($("#event-positions"), (chart) => ({
  axes: [
    chart.xAxis("Frame", { incrs: WHOLE_STEPS }),
    chart.yAxis(`Offset from mean${rows.axis.unit && ` (${rows.axis.unit})`}`, { size: 2.8 }),
  ],
  series: drawnTracks().map(({ track }) => ({ stroke: trackColour(track), width: chart.rem / 11 })),
  padding: chart.padding(0.5, 1.2),
}));

let wanted = null;
let shown = null;
let loading = false;
let loadedAt = 0;

export const eventKey = ({ scan, event }) => `${scan}/${event}`;

export function eventLength({ duration_s: seconds, first_frame: first, last_frame: last }) {
  return seconds == null
    ? format.plural(last - first + 1, "frame")
    : format.duration(seconds).join(" ");
}

const drawnTracks = () => shown.tracks.slice(0, TRACK_COLOURS.length);
const trackColour = (id) =>
  TRACK_COLOURS[shown.tracks.findIndex(({ track }) => track === id)] ?? OTHER_TRACKS;
waterfall.trackColour = (key) => trackColour(key % TRACKS_PER_SCAN);

export function openEvent(event) {
  select(event);
  load(event);
}

// An open event grows while it is looked at.
export function refreshEvent(event) {
  if (!wanted || !shown || loading || eventKey(event) !== eventKey(shown)) return;
  const grown = event.last_frame !== shown.last_frame && performance.now() - loadedAt > REFRESH_MS;
  if (grown || event.closed > shown.closed) load(event);
}

function select(event) {
  wanted = event && eventKey(event);
  for (const row of $$("#event-rows tr")) row.ariaCurrent = row.key === wanted;
  if (!event) panel.hidden = true;
}

async function load(event) {
  loading = true;
  try {
    const response = await fetch(`api/events/${eventKey(event)}`);
    if (!response.ok) return say(await response.text(), "alarm");
    const detail = decode(await response.arrayBuffer());
    if (eventKey(detail) === wanted) show(detail);
  } catch (error) {
    say(`The event could not be fetched (${error.message}).`, "alarm");
  } finally {
    loading = false;
    loadedAt = performance.now();
  }
}

function show(detail) {
  const isAnother = !shown || eventKey(shown) !== eventKey(detail);
  shown = detail;
  rows.add(detail.picture);
  zoom.setAxis(rows.axis);
  if (isAnother) zoom.chosen = aroundTracks();
  setHidden($("#event-reset-zoom"), !zoom.chosen);
  const isOpening = isAnother || panel.hidden;
  panel.hidden = false;
  if (isOpening) panel.scrollIntoView({ block: "nearest" }); // on a narrow screen the list is far below
  setText($("#event-title"), `Event ${detail.event} of scan ${detail.scan}`);
  const facts = [
    detail.scan_name,
    `frames ${format.range(detail.first_frame, detail.last_frame)}`,
    eventLength(detail),
    detail.configuration != null && `configuration ${detail.configuration}`,
    !detail.closed && "still open",
    detail.last_frame >= rows.stop && `shown up to frame ${format.count(rows.stop)}`,
  ];
  setText($("#event-facts"), format.joined(...facts));
  waterfall.draw();
  const peaks = detail.tracks.map(({ position }) => position);
  spectrum.draw({ axis: rows.axis, lines: [detail.mean_spectrum], peaks, xLabels: "ticks" });
  drawPositions();
  fillTables();
}

function aroundTracks() {
  if (!shown.tracks.length) return null;
  const [first, last] = [rows.axis.x[0], rows.axis.x.at(-1)];
  const [low, high] = extent(shown.tracks.map(({ position }) => position));
  const margin = 0.06 * (last - first);
  return [Math.max(low - margin, first), Math.min(high + margin, last)];
}

function drawPositions() {
  const inOrder = [...rows];
  const offsets = drawnTracks().map(({ track, position }) =>
    inOrder.map((row) => row.peaks.get(shown.scan * TRACKS_PER_SCAN + track) - position),
  );
  positions.xRange = [rows.first - 0.5, rows.stop - 0.5];
  positions.yRange = padded(extent(offsets.flat()), 0.08);
  positions.clear();
  if (!offsets.length) return;
  positions.draw([inOrder.map((row) => rows.middleFrame(row)), ...offsets.map(withGaps)]);
}

function tableRow(texts) {
  const made = element("tr");
  setCells(made, texts);
  return made;
}

function fillTables() {
  const { axis } = rows;
  setText($("#event-position-heading"), `Position${axis.unit && ` (${axis.unit})`}`);
  const tracks = shown.tracks.map(({ track, position, n_frames: seen, snr }) => {
    const made = tableRow([
      String(track),
      format.fixed(position, axis.decimals),
      format.count(seen),
      format.fixed(snr, 1),
    ]);
    made.cells[0].dataset.swatch = "";
    made.style.setProperty("--swatch", trackColour(track));
    return made;
  });
  const place = (position) => format.fixed(position, Math.max(axis.decimals - 1, 0));
  const pairs = shown.pairs.map((pair) => {
    const between = `${place(pair.position_a)} and ${place(pair.position_b)}`;
    const made = tableRow([
      between,
      pair.label,
      format.confidence(pair.confidence),
      format.range(pair.first_frame, pair.last_frame),
    ]);
    made.title = `Tracks ${pair.track_a} and ${pair.track_b}`;
    made.cells[1].dataset.colour = pair.label;
    return made;
  });
  $("#event-tracks").replaceChildren(...tracks);
  $("#event-pairs").replaceChildren(...pairs);
  setHidden($("#event-pair-table"), !pairs.length);
}

zoom.addEventListener("zoom", () => setHidden($("#event-reset-zoom"), !zoom.chosen));
$("#event-reset-zoom").addEventListener("click", () => zoom.choose(null));

const close = () => select(null);
onKey("escape", close);
$("#event-close").addEventListener("click", close);
$("#event-show").addEventListener("click", () => {
  view.centreOn(Math.round((shown.first_frame + shown.last_frame) / 2));
  close();
});
$("#event-replay").addEventListener("click", () => {
  seek(shown.replay_frame);
  close();
});

// Rows as an image, newest at the top, with tracks, markers and the starts of scans drawn over it.

import { setText } from "../dom.js";
import * as format from "../format.js";
import { font } from "../theme.js";
import { Chart, NO_LINE, STACKED, WHOLE_STEPS } from "./chart.js";
import { inferno } from "./colour-map.js";
import { extent, nearestIndex } from "./ranges.js";
import { RowImage } from "./row-image.js";

// The image is dark in both themes, so what is drawn on it does not follow the theme.
const TRACK_COLOUR = "#00c3ff";
const MARK_COLOURS = { scan: "#ffffff99", marker: "#8dffb9", gap: "#ff6b6b", picked: "#ffffff" };
const MAX_BRIDGED_ROWS = 3;
const MAX_TIMED_SCANS = 3; // with more in view, the newest is too short for an axis of its own
const VALUE_UNITS = { raw: "counts", residual: "× noise" };

export class Waterfall {
  showTracks = true;
  pickedFrame = null;
  trackColour = () => TRACK_COLOUR;
  image = new RowImage();

  constructor({ container, scale, readout, rows, zoom, onPick }) {
    Object.assign(this, { scale, readout, rows, zoom });
    this.chart = new Chart(container, (chart) => this.#describe(chart));
    zoom.attach(this.chart, ({ y }) => onPick?.(this.#frameAt(y)));
    zoom.addEventListener("zoom", () => this.draw());
    zoom.addEventListener("cursor", () => this.#read());
  }

  draw() {
    const { rows, chart, image } = this;
    if (!rows.axis) return;
    const nScans = rows.marks.filter(({ kind }) => kind === "scan").length + 1;
    this.timed = nScans <= MAX_TIMED_SCANS && Number.isFinite(rows.ofFrame(rows.stop - 1)?.time);
    chart.describeAgainIf(`${rows.axis.label} ${this.timed}`);
    chart.xRange = this.zoom.range;
    chart.yRange = [rows.first - 0.5, rows.stop - 0.5];
    image.fitLevels(rows, chart.xRange);
    chart.draw();
    const [low, high] = image.levels.map((level) =>
      rows.layer === "raw" ? format.number(level) : format.fixed(level, 1),
    );
    const curve = rows.layer === "raw" ? "" : " (asinh)";
    inferno.showScale(this.scale, low, `${high} ${VALUE_UNITS[rows.layer]}${curve}`);
    this.#read();
  }

  #describe(chart) {
    const frames = { grid: false, incrs: WHOLE_STEPS, space: 3.2 };
    const axes = [chart.xAxis(this.rows.axis.label, { grid: false }), chart.yAxis("Frame", frames)];
    if (this.timed) {
      const values = (_, splits) => this.#timeTexts(splits);
      axes.push(
        chart.yAxis("Time in scan (s)", {
          ...frames,
          scale: "y",
          side: 1,
          size: STACKED.right - 1.4,
          values,
        }),
      );
    }
    return {
      axes,
      series: NO_LINE,
      padding: chart.padding(0.5, this.timed ? 0 : STACKED.right),
      hooks: { draw: [chart.paintInside((...canvas) => this.#paint(...canvas))] },
    };
  }

  #timeTexts(frames) {
    // Each scan has a clock of its own, and only the newest one's is shown.
    const start = this.rows.marks.findLast(({ kind }) => kind === "scan")?.frame ?? 0;
    const times = frames.map((frame) => (frame >= start ? this.rows.ofFrame(frame)?.time : NaN));
    const [first, last] = extent(times);
    const decimals = last - first < 5 ? 2 : last - first < 100 ? 1 : 0;
    return times.map((time) => (Number.isFinite(time) ? format.fixed(time, decimals) : ""));
  }

  #paint(context, unit, box) {
    const { rows, chart } = this;
    this.image.paint(context, box, rows, chart.xRange, rows.stop - rows.first);
    if (this.showTracks) this.#paintTracks(context, unit);
    const picked =
      this.pickedFrame === null ? [] : [{ kind: "picked", frame: this.pickedFrame + 0.5 }];
    this.#paintMarks(context, unit, box, [...rows.marks, ...picked]);
  }

  #paintTracks(context, unit) {
    const { rows, chart } = this;
    const lastRows = new Map();
    const paths = new Map();
    for (const row of rows) {
      if (!row.peaks.size) continue;
      const y = chart.yPixel(rows.middleFrame(row));
      for (const [track, position] of row.peaks) {
        if (!paths.has(track)) paths.set(track, new Path2D());
        const [path, x] = [paths.get(track), chart.xPixel(position)];
        if (!(row.number - lastRows.get(track) <= MAX_BRIDGED_ROWS)) path.moveTo(x, y + 1);
        path.lineTo(x, y);
        lastRows.set(track, row.number);
      }
    }
    // A line of one pixel leaves the peak itself in view, and is the fastest kind to draw.
    context.lineWidth = Math.max(Math.floor(unit / 14), 1);
    for (const [track, path] of paths) {
      context.strokeStyle = this.trackColour(track);
      context.stroke(path);
    }
  }

  #paintMarks(context, unit, box, marks) {
    context.font = font(0.82 * unit, 500);
    context.textBaseline = "bottom";
    context.lineWidth = 1;
    const lastY = {};
    for (const { kind, frame, text } of marks.toReversed()) {
      const y = Math.max(Math.round(this.chart.yPixel(frame - 0.5)), box.top) + 0.5;
      const crowded = Math.abs(y - lastY[kind]) < 1.1 * unit;
      if (crowded && kind === "scan") continue;
      if (!crowded && text) lastY[kind] = y;
      context.strokeStyle = MARK_COLOURS[kind];
      context.setLineDash(kind === "scan" ? [0.25 * unit, 0.35 * unit] : []);
      context.beginPath();
      context.moveTo(box.left, y);
      context.lineTo(box.left + box.width, y);
      context.stroke();
      if (!text || crowded) continue;
      const shown = text.length > 60 ? `${text.slice(0, 60)}…` : text;
      const width = context.measureText(shown).width + 0.6 * unit;
      const left = kind === "scan" ? box.left : box.left + box.width - width;
      const bottom = y - box.top < 1.2 * unit ? y + 1.2 * unit : y - 1;
      context.fillStyle = "#000000aa";
      context.fillRect(left, bottom - 1.15 * unit, width, 1.15 * unit);
      context.fillStyle = kind === "scan" ? "#ffffffdd" : MARK_COLOURS[kind];
      context.textAlign = "left";
      context.fillText(shown, left + 0.3 * unit, bottom - 0.08 * unit);
    }
  }

  #frameAt(y) {
    return Math.min(Math.max(Math.round(y), this.rows.first), this.rows.stop - 1);
  }

  #read() {
    const { rows, chart, zoom } = this;
    if (zoom.cursor?.chart !== chart || !rows.axis) return setText(this.readout, "");
    const frame = this.#frameAt(zoom.cursor.y);
    const point = nearestIndex(rows.axis.x, zoom.cursor.x);
    const value = format.number(rows.ofFrame(frame)?.values[point]);
    const where = format.position(rows.axis.x[point], rows.axis);
    setText(
      this.readout,
      format.joined(where, `frame ${format.count(frame)}`, `${value} ${VALUE_UNITS[rows.layer]}`),
    );
  }
}

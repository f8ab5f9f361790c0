// A uPlot that fills its element and follows the theme. What is drawn is up to its owner.

import uPlot from "../../vendor/uplot/uPlot.esm.js";
import { tick } from "../format.js";
import { colour, font, remPixels, themeChanges } from "../theme.js";

export const WHOLE_STEPS = [0, 1, 2, 3, 4, 5, 6, 7, 8].flatMap((power) =>
  [1, 2, 5].map((step) => step * 10 ** power),
);

// Plots that are stacked share these margins, in rem, so that their x axes line up.
export const STACKED = { left: 4.7, right: 5 };

export class Chart {
  xRange = [0, 1];
  yRange = [0, 1];
  plot = null;
  #data = null;

  // `describe(chart)` returns uPlot's options. It is called again for a new size or theme.
  constructor(container, describe) {
    this.container = container;
    this.describe = describe;
    this.rebuild = this.rebuild.bind(this);
    this.observer = new ResizeObserver(this.rebuild);
    this.observer.observe(container);
    themeChanges.addEventListener("change", this.rebuild);
  }

  rebuild() {
    this.plot?.destroy();
    this.plot = null;
    const { clientWidth: width, clientHeight: height } = this.container;
    if (!width || !height || !this.#data) return;
    this.rem = remPixels();
    const { series = [], ...options } = this.describe(this);
    this.plot = new uPlot(
      {
        width,
        height,
        legend: { show: false },
        cursor: { show: false },
        select: { show: false },
        scales: {
          x: { time: false, range: () => this.xRange },
          y: { range: () => this.yRange },
        },
        series: [{}, ...series.map((line) => ({ points: { show: false }, pxAlign: 0, ...line }))],
        ...options,
      },
      this.#data,
      this.container,
    );
  }

  // A plot that only paints in hooks needs no data, but a series that spans its ranges.
  draw(data = [this.xRange, this.yRange]) {
    this.#data = data;
    if (this.plot) this.plot.setData(data);
    else this.rebuild();
  }

  clear() {
    this.#data = null;
    this.rebuild();
  }

  // For a change of labels or series, which uPlot reads only once.
  describeAgainIf(key) {
    if (key !== this.key) this.clear();
    this.key = key;
  }

  destroy() {
    this.clear();
    this.observer.disconnect();
    themeChanges.removeEventListener("change", this.rebuild);
  }

  axis({ label, size, space, grid = true, ...more }) {
    const { rem } = this;
    return {
      label,
      size: size * rem,
      space: space * rem,
      gap: 0.2 * rem,
      labelSize: 1.4 * rem,
      font: font(0.85 * rem),
      labelFont: font(0.92 * rem, 500),
      stroke: colour("muted"),
      grid: { show: grid, stroke: colour("grid"), width: 1 },
      ticks: { stroke: colour("edge"), width: 1, size: 0.3 * rem },
      values: (_, splits) => splits.map(tick),
      ...more,
    };
  }

  xAxis(label, more) {
    return this.axis({ label, size: 1.6, space: 4.5, ...more });
  }

  yAxis(label, more) {
    return this.axis({ label, size: STACKED.left, space: 2, ...more });
  }

  padding(top, right, bottom = 0) {
    return [top, right, bottom, 0].map((size) => size * this.rem);
  }

  // Runs `paint(context, unit)` clipped to the plotting area. `unit` is a rem in canvas pixels.
  paintInside(paint) {
    return ({ ctx, bbox }) => {
      ctx.save();
      ctx.beginPath();
      ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
      ctx.clip();
      paint(ctx, this.rem * devicePixelRatio, bbox);
      ctx.restore();
    };
  }

  xPixel(x) {
    return this.plot.valToPos(x, "x", true);
  }

  yPixel(y) {
    return this.plot.valToPos(y, "y", true);
  }

  // Where a pointer is, in the units of the axes, or null outside the plotting area.
  locate({ clientX, clientY }, { clamp = false } = {}) {
    if (!this.plot) return null;
    const { left, top, width, height } = this.plot.over.getBoundingClientRect();
    const [across, down] = [clientX - left, clientY - top];
    if (!clamp && (across < 0 || across > width || down < 0 || down > height)) return null;
    return {
      x: this.plot.posToVal(Math.min(Math.max(across, 0), width), "x"),
      y: this.plot.posToVal(down, "y"),
    };
  }
}

export const NO_LINE = [{ paths: () => null }];

// uPlot leaves a gap for null, and is thrown by NaN.
export const withGaps = (values) =>
  values.every(Number.isFinite)
    ? values
    : Array.from(values, (value) => (Number.isFinite(value) ? value : null));

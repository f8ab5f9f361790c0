// Lines over the spectral axis, with the positions of tracked peaks written above them.

import { fixed } from "../format.js";
import { colour, font } from "../theme.js";
import { Chart, STACKED, withGaps } from "./chart.js";
import { nearestIndex, SteadyRange } from "./ranges.js";

export class SpectrumPlot {
  #shown = null;

  // `colours` names one line each. The first sets the y range and is drawn first.
  constructor({ container, zoom, label, colours, headroom }) {
    Object.assign(this, { zoom, label, colours });
    this.yRange = new SteadyRange(headroom);
    this.chart = new Chart(container, (chart) => this.#describe(chart));
    zoom.attach(this.chart);
    zoom.addEventListener(
      "zoom",
      () => this.#shown && this.draw({ ...this.#shown, steady: false }),
    );
  }

  // `peaks` are positions, the most important first. `xLabels` is "none", "ticks" or "all".
  draw(shown) {
    const { axis, lines, xLabels, steady } = (this.#shown = shown);
    const { chart, zoom } = this;
    if (!steady) this.yRange.reset();
    chart.describeAgainIf(`${axis.label} ${xLabels}`);
    chart.xRange = zoom.range;
    chart.yRange = this.yRange.fit(zoom.extentInView(axis.x, lines[0]));
    chart.draw([axis.x, ...lines.map((line) => (line ? withGaps(line) : []))]);
  }

  #describe(chart) {
    const { axis, xLabels } = this.#shown;
    const bare = xLabels === "none" ? { size: 0.5, values: () => [] } : {};
    return {
      axes: [
        chart.xAxis(xLabels === "all" ? axis.label : undefined, bare),
        chart.yAxis(this.label),
      ],
      series: this.colours.map((name) => ({
        stroke: colour(name),
        width: Math.max(Math.floor(chart.rem / 14), 1),
      })),
      padding: chart.padding(0.5, STACKED.right),
      hooks: { draw: [chart.paintInside((...canvas) => this.#paintPeaks(...canvas))] },
    };
  }

  #paintPeaks(context, unit, box) {
    const { axis, lines, peaks = [] } = this.#shown;
    Object.assign(context, {
      font: font(0.85 * unit, 550),
      fillStyle: colour("track"),
      textAlign: "center",
      textBaseline: "bottom",
    });
    const taken = [];
    for (const position of peaks) {
      const x = this.chart.xPixel(position);
      const text = fixed(position, Math.max(axis.decimals - 1, 0));
      const room = context.measureText(text).width + 0.4 * unit;
      if (taken.some((other) => Math.abs(other - x) < room)) continue;
      taken.push(x);
      const point = nearestIndex(axis.x, position);
      const height = Math.max(...lines[0].subarray(Math.max(point - 3, 0), point + 4));
      context.fillText(text, x, Math.max(this.chart.yPixel(height) - 0.25 * unit, box.top + unit));
    }
  }
}

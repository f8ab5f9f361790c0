// A plot of dots with the same scale on both axes, which tells of the dot under the pointer.

import { $, setText } from "../dom.js";
import { Chart, NO_LINE } from "./chart.js";

const REACH_PIXELS = 14;
// What the axes and padding take from the plot's element, in rem.
const MARGINS = { left: 4.3, bottom: 3, top: 0.5, right: 1 };

export class DotPlot {
  dots = [];
  caption = "";

  // `paint(context, dot, x, y, unit)` draws one dot, and `tell(dot)` words it.
  constructor(panel, { paint, tell, onPick }) {
    this.readout = $(".readout", panel);
    this.paint = paint;
    this.chart = new Chart($(".plot", panel), (chart) => this.#describe(chart));
    offerEnlarging(panel);
    const { container } = this.chart;
    container.addEventListener("pointermove", (event) => {
      const dot = this.#nearest(event);
      this.pointedAt = dot && tell(dot);
      this.#read();
    });
    container.addEventListener("pointerleave", () => {
      this.pointedAt = null;
      this.#read();
    });
    container.addEventListener("click", (event) => {
      const dot = this.#nearest(event);
      if (dot) onPick?.(dot);
    });
  }

  // Both ranges have the same length, and the plotting area is square.
  draw({ dots, xRange, yRange, xLabel, yLabel, caption }) {
    Object.assign(this, { dots, xLabel, yLabel, caption });
    Object.assign(this.chart, { xRange, yRange });
    this.chart.describeAgainIf(xLabel);
    if (dots.length) this.chart.draw();
    else this.chart.clear();
    this.#read();
  }

  #read() {
    setText(this.readout, this.pointedAt || this.caption);
  }

  #describe(chart) {
    const { clientWidth, clientHeight } = chart.container;
    const { left, bottom, top, right } = MARGINS;
    const spare = (clientWidth - clientHeight) / chart.rem - (left + right) + (top + bottom);
    const [across, down] = [Math.max(spare, 0) / 2, Math.max(-spare, 0) / 2];
    const paintAll = (context, unit) => {
      for (const dot of this.dots)
        this.paint(context, dot, chart.xPixel(dot.x), chart.yPixel(dot.y), unit);
    };
    return {
      axes: [
        chart.xAxis(this.xLabel, { space: 3 }),
        chart.yAxis(this.yLabel, { size: left - 1.4, space: 3 }),
      ],
      series: NO_LINE,
      padding: [top + down, right + across, down, across].map((size) => size * chart.rem),
      hooks: { draw: [chart.paintInside(paintAll)] },
    };
  }

  #nearest(event) {
    const at = this.chart.locate(event);
    if (!at) return null;
    const [low, high] = this.chart.xRange;
    let [nearest, reach] = [null, (REACH_PIXELS * (high - low)) / this.chart.plot.over.clientWidth];
    for (const dot of this.dots) {
      const distance = Math.hypot(dot.x - at.x, dot.y - at.y);
      if (distance <= reach) [nearest, reach] = [dot, distance];
    }
    return nearest;
  }
}

// Moves a panel from the side to the place of the main plots, and back.
function offerEnlarging(panel) {
  const button = $("header button", panel);
  const home = new Comment();
  button.addEventListener("click", () => {
    if (home.isConnected) home.replaceWith(panel);
    else {
      panel.replaceWith(home);
      $("#spectra").after(panel);
    }
    setText(button, home.isConnected ? "Put back" : "Enlarge");
  });
}

export function disc(context, x, y, radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  return context;
}

// Regression, band and step values against frame number, over the frames of the waterfall.

import { $, element, reconcile, setHidden, setLevel, setText } from "../dom.js";
import * as format from "../format.js";
import { colour } from "../theme.js";
import { Chart, NO_LINE, WHOLE_STEPS } from "./chart.js";
import { extent, SteadyRange } from "./ranges.js";

const panel = $("#traces");

class TracePlot {
  yRange = new SteadyRange(0.08);
  points = [];

  constructor({ key, name, kind }) {
    Object.assign(this, { key, kind });
    this.readout = element("output", { className: "readout" }, element("strong"), element("small"));
    const container = element("div", { className: "plot" });
    const header = element("header", {}, element("h3", { title: name }, name), this.readout);
    this.element = element(
      "div",
      { className: `trace stack ${kind}`, plot: this },
      header,
      container,
    );
    this.chart = new Chart(container, (chart) => ({
      axes: [
        chart.xAxis(this.isLast ? "Frame" : undefined, { incrs: WHOLE_STEPS }),
        chart.yAxis(undefined, { size: 3.4, space: 1.5 }),
      ],
      series: NO_LINE,
      padding: chart.padding(0.4, 1.2),
      hooks: { draw: [chart.paintInside((...canvas) => this.paint(...canvas))] },
    }));
  }

  draw(rows, isLast, steady) {
    const { chart } = this;
    this.isLast = isLast;
    this.points = Array.from(rows, (row) => ({
      frame: rows.middleFrame(row),
      ...row.traces.get(this.key),
    }));
    this.rowFrames = rows.pool;
    if (!steady) this.yRange.reset();
    chart.describeAgainIf(isLast);
    chart.xRange = [rows.first - 0.5, rows.stop - 0.5];
    // What a regressor says of a spectrum that it does not know must not set the scale.
    const trusted = this.points.filter((point) => this.kind !== "regressed" || !point.flagged);
    chart.yRange = this.yRange.fit(
      extent((trusted.length ? trusted : this.points).flatMap((point) => [point.low, point.high])),
    );
    chart.draw();
  }

  paint(context, unit, box) {
    const { chart } = this;
    const [line, spread, flags] = [new Path2D(), new Path2D(), new Path2D()];
    const width = chart.xPixel(this.rowFrames) - chart.xPixel(0);
    let joined = false;
    for (const { frame, value, low, high, flagged } of this.points) {
      const x = chart.xPixel(frame);
      if (flagged) flags.rect(x - width / 2, box.top, width, box.height);
      const shown = Number.isFinite(value) && !(flagged && this.kind === "regressed");
      if (shown) {
        spread.rect(
          x - width / 2,
          chart.yPixel(high),
          width,
          chart.yPixel(low) - chart.yPixel(high),
        );
        if (!joined) line.moveTo(x - 1, chart.yPixel(value));
        line.lineTo(x, chart.yPixel(value));
      }
      joined = shown;
    }
    Object.assign(context, { globalAlpha: 0.2, fillStyle: colour("warning") }).fill(flags);
    Object.assign(context, { globalAlpha: 0.28, fillStyle: colour("accent") }).fill(spread);
    Object.assign(context, {
      globalAlpha: 1,
      strokeStyle: colour("accent"),
      lineWidth: unit / 11,
      lineJoin: "round",
    }).stroke(line);
  }

  read([value, low, high, flagged] = []) {
    const [figure, remark] = this.readout.children;
    const isRegressed = this.kind === "regressed";
    const interval =
      value != null && !flagged ? `${format.number(low)} to ${format.number(high)}` : "";
    setText(figure, isRegressed && flagged ? "unknown" : format.number(Number(value ?? NaN)));
    setText(remark, isRegressed ? interval : flagged ? "alert" : "");
    setLevel(this.readout, flagged ? "warning" : "");
  }
}

export function drawTraces(rows, steady) {
  setHidden(panel, !rows.traces.length);
  const before = [...panel.children];
  reconcile(panel, rows.traces, {
    key: (trace) => trace.key,
    create: (trace) => new TracePlot(trace).element,
  });
  for (const child of before) if (!child.isConnected) child.plot.chart.destroy();
  for (const child of panel.children) child.plot.draw(rows, child === panel.lastChild, steady);
}

export function readTraces(values = {}) {
  for (const child of panel.children) child.plot.read(values[child.key]);
}

// Where on the sample each scan was taken, coloured by its number of events.

import { $, setHidden } from "../dom.js";
import * as format from "../format.js";
import { viridis } from "../plots/colour-map.js";
import { disc, DotPlot } from "../plots/dots.js";
import { extent } from "../plots/ranges.js";
import { colour } from "../theme.js";
import { view } from "../view.js";

const panel = $("#stage");
let most = 1;

const plot = new DotPlot(panel, {
  paint(context, dot, x, y, rem) {
    const share = plot.chart.plot.bbox.width / Math.sqrt(plot.dots.length);
    const radius = Math.min(Math.max(0.25 * share, 0.11 * rem), 0.5 * rem);
    context.fillStyle = viridis.css(dot.nEvents / most);
    disc(context, x, y, radius).fill();
    Object.assign(context, { strokeStyle: colour("muted"), lineWidth: radius / 8 }).stroke();
    if (dot !== plot.dots.at(-1)) return;
    Object.assign(context, { strokeStyle: colour("text"), lineWidth: rem / 10 });
    disc(context, x, y, radius + 0.2 * rem).stroke();
  },
  tell: ({ name, nEvents }) => `${name}: ${format.plural(nEvents, "event")}`,
  onPick: ({ frame }) => view.scrollTo(frame + view.shown.span, frame),
});

export function showStage({ spots, noun }) {
  setHidden(panel, !spots.length);
  if (!spots.length) return;
  const dots = spots.map(([x, y, nEvents, frame, name]) => ({ x, y, nEvents, frame, name }));
  most = Math.max(extent(dots.map((dot) => dot.nEvents))[1], 1);
  const extents = ["x", "y"].map((name) => extent(dots.map((dot) => dot[name])));
  const half = 0.6 * Math.max(...extents.map(([low, high]) => high - low), 10);
  const [xRange, yRange] = extents.map(([low, high]) => [
    (low + high) / 2 - half,
    (low + high) / 2 + half,
  ]);
  plot.draw({
    dots,
    xRange,
    yRange,
    xLabel: "x (µm)",
    yLabel: "y (µm)",
    caption: format.plural(dots.length, noun),
  });
  viridis.showScale($(".colour-scale", panel), "0", format.plural(most, "event"));
}

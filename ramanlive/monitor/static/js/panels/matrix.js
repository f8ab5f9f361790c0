// The correlation matrix: a dot for each pair of positions, larger for more entries.

import { $ } from "../dom.js";
import * as format from "../format.js";
import { disc, DotPlot } from "../plots/dots.js";
import { extent } from "../plots/ranges.js";
import { colour } from "../theme.js";

const MIN_SIGN = 0.2; // below it a cell is mostly uncorrelated, or mixed
const MAX_DISCS = 1000;
let most = 1;
let unit = "";
let binWidth = 1;

const plot = new DotPlot($("#matrix"), {
  paint(context, { sign, nPairs }, x, y, rem) {
    const clear = Math.abs(sign) >= MIN_SIGN;
    context.fillStyle = colour(clear ? (sign > 0 ? "correlated" : "anticorrelated") : "muted");
    context.globalAlpha = clear ? 0.3 + 0.65 * Math.abs(sign) : 0.3;
    const cell = plot.chart.xPixel(binWidth) - plot.chart.xPixel(0);
    const largest = Math.max(
      Math.min(0.6 * cell, 0.6 * rem),
      Math.min(3 / Math.sqrt(plot.dots.length), 0.25) * rem,
      1,
    );
    const radius = largest * (0.6 + 0.4 * Math.sqrt(nPairs / most));
    // A night fills thousands of cells, and squares are much faster to draw.
    if (plot.dots.length > MAX_DISCS)
      context.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
    else disc(context, x, y, radius).fill();
  },
  tell: ({ x, y, sign, nPairs }) =>
    `${format.number(x)}, ${format.number(y)} ${unit}: ${format.fixed(sign, 2)} (${format.count(nPairs)})`,
});

export function showMatrix({
  a = [],
  b,
  mean_sign: signs,
  n_pairs: counts,
  label,
  unit: shownUnit,
  bin_width: width,
}) {
  if (!a.length) return plot.draw({ dots: [], caption: "No pairs yet" });
  const cells = Array.from(a, (x, index) => ({
    x,
    y: b[index],
    sign: signs[index],
    nPairs: counts[index],
  }));
  cells.sort((one, other) => Math.abs(one.sign) * one.nPairs - Math.abs(other.sign) * other.nPairs);
  most = extent(counts)[1];
  [unit, binWidth] = [shownUnit, width];
  const dots = cells.flatMap((cell) => [cell, { ...cell, x: cell.y, y: cell.x }]);
  const caption = format.plural(
    counts.reduce((sum, each) => sum + each),
    "pair",
  );
  // In steps of ten bins, so that the axes seldom move.
  const step = 10 * binWidth;
  const both = [
    Math.floor(extent(a)[0] / step - 0.2) * step,
    Math.ceil(extent(b)[1] / step + 0.2) * step,
  ];
  plot.draw({ dots, xRange: both, yRange: both, xLabel: label, yLabel: label, caption });
}

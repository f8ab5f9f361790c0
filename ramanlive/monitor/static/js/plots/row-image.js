// Turns rows into the waterfall's pixels. A row is coloured once, and then only copied.

import { inferno } from "./colour-map.js";
import { lowerBound, nearestIndex } from "./ranges.js";

const LEVELS_EVERY_MS = 1000;
const LEVEL_SAMPLES = 20000;
const RESIDUAL_RANGE_SNR = [7, 60]; // a quiet scan stays dark
const LINEAR_SNR = 5; // above it the colours of a residual compress, so that weak lines show beside strong ones
const PALETTE_STEPS = 1024;

export class RowImage {
  brightness = 0; // doublings
  #fitted = [0, 1];
  #fittedAt = { key: null, time: 0, size: 0 };
  #style = {};
  #image = null;

  get levels() {
    const [low, high] = this.#fitted;
    return [low, low + (high - low) / 2 ** this.brightness];
  }

  fitLevels(rows, xRange) {
    const [key, time] = [`${rows.generation} ${xRange}`, performance.now()];
    const afresh = key !== this.#fittedAt.key;
    if (
      !afresh &&
      time - this.#fittedAt.time < LEVELS_EVERY_MS &&
      rows.size < 2 * this.#fittedAt.size
    )
      return;
    this.#fittedAt = { key, time, size: rows.size };
    const fitted = measureLevels(rows, xRange);
    const moved = Math.max(...fitted.map((level, end) => Math.abs(level - this.#fitted[end])));
    if (afresh || moved > 0.25 * (fitted[1] - fitted[0])) this.#fitted = fitted;
  }

  // The newest row is at the top. `frames` is the number that the height stands for.
  paint(context, box, rows, xRange, frames) {
    const [width, height] = [Math.round(box.width), Math.round(box.height)];
    if (width < 1 || height < 1) return;
    if (this.#image?.width !== width || this.#image.height !== height)
      this.#image = new ImageData(width, height);
    const key = `${rows.generation} ${xRange} ${this.levels} ${width}`;
    if (key !== this.#style.key)
      this.#style = {
        key,
        levels: this.levels,
        palette: palette(rows.layer, this.levels),
        ...columnsOf(rows.axis.x, xRange, width),
      };

    const pixels = new Uint32Array(this.#image.data.buffer).fill(0);
    // Rounding from frame 0 keeps each row's thickness as it scrolls, so that nothing shimmers.
    const level = (frame) => Math.round((frame * height) / frames);
    const top = level(rows.stop);
    for (const row of rows) {
      if (!row.pixels || row.style !== this.#style) colourRow(row, this.#style);
      const from = Math.max(top - level((row.number + 1) * rows.pool), 0);
      const to = Math.min(top - level(row.number * rows.pool), height);
      for (let line = from; line < to; line++) pixels.set(row.pixels, line * width);
    }
    context.putImageData(this.#image, Math.round(box.left), Math.round(box.top));
  }
}

// The pixel for each even step from the low level to the high one.
function palette(layer, [low, high]) {
  const curve = (fraction) =>
    layer === "raw" ? fraction : Math.asinh((fraction * (high - low)) / LINEAR_SNR);
  return Uint32Array.from(
    { length: PALETTE_STEPS + 1 },
    (_, step) => inferno.pixels[Math.round((255 * curve(step / PALETTE_STEPS)) / curve(1))],
  );
}

// The points under each column of pixels. The axis need not be evenly spaced.
function columnsOf(x, [low, high], width) {
  const [from, to] = [new Int32Array(width), new Int32Array(width)];
  const step = (high - low) / width;
  for (let column = 0; column < width; column++) {
    const left = low + column * step;
    from[column] = lowerBound(x, left);
    to[column] = lowerBound(x, left + step);
    if (from[column] === to[column] && left + step >= x[0] && left <= x.at(-1)) {
      from[column] = nearestIndex(x, left + step / 2);
      to[column] = from[column] + 1;
    }
  }
  return { from, to };
}

// A column shows the highest of its points, so that a narrow line is never lost.
function colourRow(row, style) {
  const { from, to, levels, palette } = style;
  const { values } = row;
  const [low, scale] = [levels[0], PALETTE_STEPS / (levels[1] - levels[0])];
  const pixels = row.pixels?.length === from.length ? row.pixels : new Uint32Array(from.length);
  for (let column = 0; column < from.length; column++) {
    let highest = -Infinity;
    for (let point = from[column]; point < to[column]; point++) {
      if (values[point] > highest) highest = values[point];
    }
    const level = Math.min(Math.max((highest - low) * scale, 0), PALETTE_STEPS);
    pixels[column] = highest === -Infinity ? 0 : palette[level | 0];
  }
  Object.assign(row, { pixels, style });
}

function measureLevels(rows, [low, high]) {
  const from = lowerBound(rows.axis.x, low);
  const points = Math.max(lowerBound(rows.axis.x, high) - from, 1);
  const stride = Math.ceil((points * rows.size) / LEVEL_SAMPLES);
  const samples = [];
  for (const { values, number } of rows) {
    for (let point = (number * 7) % stride; point < points; point += stride) {
      if (Number.isFinite(values[from + point])) samples.push(values[from + point]);
    }
  }
  if (!samples.length) return [0, 1];
  const sorted = Float32Array.from(samples).sort();
  const quantile = (fraction) => sorted[Math.floor(fraction * (sorted.length - 1))];
  if (rows.layer === "residual") {
    // Pooling by the highest value lifts the noise floor, which the median follows.
    const floor = Math.max(quantile(0.5), 0) + 0.5;
    const [least, most] = RESIDUAL_RANGE_SNR;
    return [floor, floor + Math.min(Math.max(quantile(0.9995) - floor, least), most)];
  }
  const [floor, ceiling] = [quantile(0.02), quantile(0.998)];
  return [floor, ceiling > floor ? ceiling : floor + 1];
}

// Choosing the ranges of axes and colours.

const MEMORY_MS = 6000;
const FAST_MS = 250;

// The first index whose value is at least `target`, in ascending `values`.
export function lowerBound(values, target) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] < target) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function nearestIndex(values, target) {
  const above = Math.min(lowerBound(values, target), values.length - 1);
  return above > 0 && target - values[above - 1] < values[above] - target ? above - 1 : above;
}

export function extent(values, from = 0, to = values.length) {
  let [low, high] = [Infinity, -Infinity];
  for (let index = from; index < to; index++) {
    if (!Number.isFinite(values[index])) continue;
    low = Math.min(low, values[index]);
    high = Math.max(high, values[index]);
  }
  return low <= high ? [low, high] : [0, 1];
}

export function padded([low, high], below, above = below) {
  const size = high - low || Math.abs(high) || 1;
  return [low - below * size, high + above * size];
}

// A range that moves only when it must, so that a live plot does not breathe with the noise.
export class SteadyRange {
  #recent = [];
  #range = null;

  constructor(headroom = 0.12) {
    this.headroom = headroom;
  }

  reset() {
    this.#recent = [];
    this.#range = null;
  }

  fit([low, high]) {
    const now = performance.now();
    this.#recent = this.#recent.filter(({ time }) => now - time < MEMORY_MS);
    // In a fast stream, a height that does not come twice running is a cosmic ray.
    const previous = this.#recent.at(-1);
    const lasting =
      previous && now - previous.time < FAST_MS ? Math.min(high, previous.high) : high;
    this.#recent.push({ time: now, low, high, lasting });
    const needed = [
      Math.min(...this.#recent.map((each) => each.low)),
      Math.max(...this.#recent.map((each) => each.lasting)),
    ];
    const [from, to] = this.#range ?? [Infinity, -Infinity];
    const fitted = padded(needed, 0.06, this.headroom);
    const cramped = needed[0] < from || needed[1] > to - (to - from) * this.headroom * 0.4;
    if (cramped || fitted[1] - fitted[0] < 0.7 * (to - from)) this.#range = fitted;
    return this.#range;
  }
}

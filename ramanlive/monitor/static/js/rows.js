// The frames in view, as rows of `pool` frames each. Row n starts at frame n * pool.

export class Rows {
  #byNumber = new Map();
  axis = null;
  layer = "raw";
  pool = 1;
  first = 0;
  stop = 0;
  marks = [];
  traces = []; // their names; the values are in the rows
  generation = 0; // counts the times that the rows were replaced

  // A picture either starts afresh, and then has an axis, or adds to what is here.
  add(picture) {
    if (picture.axis) {
      this.#byNumber.clear();
      this.traces = [];
      this.generation += 1;
      this.axis = picture.axis;
    }
    const { layer, pool, first, stop } = picture;
    Object.assign(this, { layer, pool, first, stop });
    const points = this.axis.x.length;
    picture.time_s.forEach((time, index) => {
      const row = this.#merge(
        picture.first_row + index,
        picture.values.subarray(index * points, (index + 1) * points),
      );
      row.time ??= time;
      for (const trace of picture.traces) mergeTrace(row, trace, index);
    });
    for (const { key, name, kind } of picture.traces) {
      if (!this.traces.some((trace) => trace.key === key)) this.traces.push({ key, name, kind });
    }
    const { row, track, position } = picture.peaks;
    row.forEach((number, index) => this.at(number)?.peaks.set(track[index], position[index]));
    for (const number of this.#byNumber.keys()) {
      if (number >= this.firstRow) break;
      this.#byNumber.delete(number);
    }
  }

  // The newest row may arrive in parts. As on the server, the highest value wins.
  #merge(number, values) {
    const row = this.at(number);
    if (!row) {
      const made = { number, values, peaks: new Map(), traces: new Map() };
      this.#byNumber.set(number, made);
      return made;
    }
    for (let point = 0; point < values.length; point++) {
      row.values[point] = higher(row.values[point], values[point]);
    }
    row.pixels = null;
    return row;
  }

  get firstRow() {
    return Math.floor(this.first / this.pool);
  }

  get size() {
    return this.#byNumber.size;
  }

  at(number) {
    return this.#byNumber.get(number);
  }

  ofFrame(frame) {
    return this.at(Math.floor(frame / this.pool));
  }

  // The middle of a row, on an axis where frame n spans n - 0.5 to n + 0.5.
  middleFrame(row) {
    return Math.min((row.number + 0.5) * this.pool - 0.5, this.stop - 1);
  }

  [Symbol.iterator]() {
    return this.#byNumber.values();
  }
}

const higher = (a, b) => (b > a || Number.isNaN(a) ? b : a);

function mergeTrace(row, trace, index) {
  const before = row.traces.get(trace.key) ?? { low: NaN, high: NaN, flagged: false };
  row.traces.set(trace.key, {
    value: trace.value[index],
    low: -higher(-before.low, -trace.low[index]),
    high: higher(before.high, trace.high[index]),
    flagged: before.flagged || trace.flagged[index] > 0,
  });
}

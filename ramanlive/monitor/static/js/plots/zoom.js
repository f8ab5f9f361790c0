// The zoom and the cursor that plots on one spectral axis share.

import { element } from "../dom.js";
import { extent, lowerBound, padded } from "./ranges.js";

const DRAG_PIXELS = 6;

// Sends "zoom" when the range changes and "cursor" when the pointer moves.
export class Zoom extends EventTarget {
  chosen = null;
  cursor = null; // {x, y, chart}
  #axis = null;
  #drag = null;
  #overlays = [];

  get range() {
    const whole = [this.#axis.x[0], this.#axis.x.at(-1)];
    return this.chosen ?? (whole[0] < whole[1] ? whole : padded(whole, 0.5));
  }

  // A zoom outlives a change of axis if it still means something on the new one.
  setAxis(axis) {
    const before = this.#axis;
    this.#axis = axis;
    if (!this.chosen) return;
    const overlaps = this.chosen[0] < axis.x.at(-1) && this.chosen[1] > axis.x[0];
    if (before.label !== axis.label || !overlaps) this.choose(null);
  }

  choose(range) {
    this.chosen = range;
    this.dispatchEvent(new Event("zoom"));
  }

  extentInView(x, values) {
    const [low, high] = this.range;
    return extent(
      values,
      Math.max(lowerBound(x, low) - 1, 0),
      Math.min(lowerBound(x, high) + 1, x.length),
    );
  }

  attach(chart, onClick) {
    const { container } = chart;
    const overlay = {
      chart,
      cursor: element("div", { className: "cursor" }),
      selection: element("div", { className: "selection" }),
    };
    this.#overlays.push(overlay);
    container.addEventListener("pointerdown", (event) => {
      const at = event.button === 0 && chart.locate(event);
      if (!at) return;
      this.#drag = { ...at, clientX: event.clientX };
      container.setPointerCapture(event.pointerId);
    });
    container.addEventListener("pointermove", (event) => {
      const at = chart.locate(event, { clamp: Boolean(this.#drag) });
      this.#point(at && { ...at, chart });
    });
    container.addEventListener("pointerup", (event) => {
      const [from, to] = [this.#drag, chart.locate(event, { clamp: true })];
      this.#drag = null;
      if (!from || !to) return;
      if (Math.abs(event.clientX - from.clientX) < DRAG_PIXELS) onClick?.(to);
      else if (from.x !== to.x) this.choose([Math.min(from.x, to.x), Math.max(from.x, to.x)]);
      this.#point({ ...to, chart });
    });
    container.addEventListener("pointerleave", () => {
      this.#drag = null;
      this.#point(null);
    });
    container.addEventListener("dblclick", () => this.choose(null));
  }

  #point(cursor) {
    this.cursor = cursor;
    for (const { chart, cursor: line, selection } of this.#overlays) {
      line.hidden = !cursor;
      selection.hidden = !cursor || !this.#drag;
      if (!cursor || !chart.plot) continue;
      if (line.parentNode !== chart.plot.over) chart.plot.over.append(line, selection);
      const [low, high] = this.range;
      const [here, start] = [cursor.x, this.#drag?.x ?? low].map(
        (x) => (100 * (x - low)) / (high - low),
      );
      line.style.left = `${here}%`;
      selection.style.left = `${Math.min(here, start)}%`;
      selection.style.width = `${Math.abs(here - start)}%`;
    }
    this.dispatchEvent(new Event("cursor"));
  }
}

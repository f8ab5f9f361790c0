// Which part of the run the user is looking at. The server sends whatever this asks for.

class View extends EventTarget {
  wanted = {
    stop: null, // the frame after the last one shown; null follows the run
    frame: null, // whose spectrum is shown; null for the last one shown
    span: null, // frames in the waterfall; null leaves it to the frame rate
    layer: "residual",
    max_rows: 400,
  };
  shown = { first: 0, stop: 0, span: 1 };
  nFrames = 0;

  get following() {
    return this.wanted.stop === null;
  }

  change(changes) {
    if (Object.entries(changes).every(([name, value]) => this.wanted[name] === value)) return;
    Object.assign(this.wanted, changes);
    this.dispatchEvent(new Event("change"));
  }

  follow() {
    this.change({ stop: null, frame: null });
  }

  // Freezes the picture as it is, showing the spectrum of `frame` if one is given.
  hold(frame = null) {
    if (this.shown.stop) this.change({ stop: this.shown.stop, frame });
  }

  scrollTo(stop, frame = null) {
    if (!this.nFrames) return;
    const earliest = Math.min(this.wanted.span ?? this.shown.span, this.nFrames);
    this.change({ stop: Math.round(Math.min(Math.max(stop, earliest), this.nFrames)), frame });
  }

  centreOn(frame) {
    this.scrollTo(frame + this.shown.span / 2, Math.min(frame, this.nFrames - 1));
  }
}

export const view = new View();

// Perceptually uniform colour maps: samples of inferno and viridis, by Nathaniel Smith, Stéfan
// van der Walt and Eric Firing (CC0).

import { element, setText } from "../dom.js";

class ColourMap {
  constructor(samples) {
    const anchors = samples
      .split(" ")
      .map((hex) => [0, 2, 4].map((at) => parseInt(hex.slice(at, at + 2), 16)));
    this.bytes = new Uint8ClampedArray(4 * 256).fill(255);
    for (let level = 0; level < 256; level++) {
      const place = (level / 255) * (anchors.length - 1);
      const below = Math.min(Math.floor(place), anchors.length - 2);
      const mixed = anchors[below].map(
        (value, channel) => value + (place - below) * (anchors[below + 1][channel] - value),
      );
      this.bytes.set(mixed, 4 * level);
    }
    this.pixels = new Uint32Array(this.bytes.buffer);
    this.gradient = `linear-gradient(to var(--towards, right), #${samples.replaceAll(" ", ", #")})`;
  }

  css(fraction) {
    const at = 4 * Math.round(255 * fraction);
    return `rgb(${this.bytes.subarray(at, at + 3).join(" ")})`;
  }

  showScale(container, lowText, highText) {
    if (!container.firstChild) {
      container.append(element("span"), element("i"), element("span"));
      container.children[1].style.background = this.gradient;
    }
    setText(container.firstChild, lowText);
    setText(container.lastChild, highText);
  }
}

export const inferno = new ColourMap(
  "000004 0b0724 210c4a 3d0965 57106e 71196e 8a226a a32c61 bc3754 d24644 e45a31 f1731d f98e09 fcac11 f9cb35 f2ea69 fcffa4",
);
export const viridis = new ColourMap(
  "440154 472d7b 3b528b 2c728e 21918c 28ae80 5ec962 addc30 fde725",
);

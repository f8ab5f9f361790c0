// The whole run as a strip: where its events are and which part is in view. Also freezing.

import { $, onKey, setText } from "../dom.js";
import { range } from "../format.js";
import { colour, themeChanges } from "../theme.js";
import { view } from "../view.js";

const canvas = $("#timeline canvas");
const slider = $("#timeline input");
const freeze = $("#freeze");
let density = { events: [], n_frames: 1 };
let growing = true;

export function showDensity(timeline) {
  density = timeline;
}

export function drawTimeline(isGrowing = growing) {
  growing = isGrowing;
  const { first, stop } = view.shown;
  setText($("#shown-range"), stop ? `Frames ${range(first, stop - 1)}` : "");
  setText(freeze.firstChild, view.following ? "Freeze" : growing ? "Back to live" : "To the end");
  freeze.ariaPressed = !view.following;
  freeze.disabled = view.following && !growing;
  slider.max = view.nFrames;
  if (!slider.matches(":active")) slider.value = view.wanted.stop ?? view.nFrames;

  const width = (canvas.width = canvas.clientWidth * devicePixelRatio);
  const height = (canvas.height = canvas.clientHeight * devicePixelRatio);
  const context = canvas.getContext("2d");
  const scale = width / Math.max(view.nFrames, 1);
  const step = (scale * density.n_frames) / density.events.length;
  const most = Math.max(...density.events, 1);
  context.fillStyle = colour("residual");
  density.events.forEach((count, bin) => {
    const bar = count && height * (0.2 + (0.45 * count) / most);
    context.fillRect(bin * step, (height - bar) / 2, 2 * devicePixelRatio, bar);
  });
  if (!stop) return;
  const length = Math.max((stop - first) * scale, 5);
  const box = [Math.min(first * scale, width - length) + 1, 1, length - 2, height - 2];
  Object.assign(context, {
    strokeStyle: colour("accent"),
    lineWidth: 1.5 * devicePixelRatio,
  }).strokeRect(...box);
  Object.assign(context, { fillStyle: colour("accent"), globalAlpha: 0.12 }).fillRect(...box);
}

const toggle = () => (view.following ? view.hold() : view.follow());
freeze.addEventListener("click", toggle);
onKey("f", toggle);
slider.addEventListener("input", () =>
  view.scrollTo(Number(slider.value) + (slider.matches(":active") ? view.shown.span / 2 : 0)),
);
view.addEventListener("change", () => drawTimeline());
themeChanges.addEventListener("change", () => drawTimeline());

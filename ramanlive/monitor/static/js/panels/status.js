// The top of the page: the instrument, its state and the figures that apply to it.

import { $, element, reconcile, setHidden, setLevel, setText } from "../dom.js";
import * as format from "../format.js";

const STATE_LEVELS = {
  acquiring: "good",
  moving: "good",
  focusing: "good",
  paused: "warning",
  reconnecting: "alarm",
};
const NEARLY_SATURATED = 0.9;
let hasShutter = false; // its state is unknown while it moves

export function showState(text, level) {
  setText($("#state"), text[0].toUpperCase() + text.slice(1));
  setLevel($("#state"), level);
}

export function showStatus(status, spectrum) {
  const { source } = status;
  setText($("#detail"), ($("#detail").title = source?.detail ?? ""));
  setHidden($("#view-only"), status.role !== "view");
  if (!source) return showState("starting");
  $("#identity").title = `${source.instrument}\n${status.recording}`;
  setText($("#instrument"), source.instrument.split(", ")[0]);
  setText($("#recording"), source.instrument === status.recording ? "" : status.recording);
  setHidden($("#simulated"), !source.simulated);
  if (status.finished) showState("finished recording");
  else if (!status.answering) showState("down", "alarm");
  else if (status.error || status.was_stopped) showState("stopped", status.error ? "alarm" : "");
  else if (status.stalled) showState("stalled", "alarm");
  else if (source.state === "acquiring" && source.replay_n_frames != null)
    showState("replaying", "good");
  else showState(source.state, STATE_LEVELS[source.state]);

  reconcile($("#figures"), [...figures(status, spectrum)], {
    key: ([name]) => name,
    create: ([name]) =>
      element(
        "div",
        {},
        element("dt", {}, name),
        element("dd", {}, element("span"), element("small")),
      ),
    update({ lastChild: value }, [, [figure, unit = ""], level]) {
      setText(value.firstChild, figure);
      setText(value.lastChild, unit);
      setLevel(value, level);
      // A figure that keeps its greatest width does not jostle its neighbours.
      const width = Math.ceil(figure.length + 0.7 * unit.length);
      if (width > (value.width ?? 0)) value.style.minWidth = `${(value.width = width) * 0.62}em`;
    },
  });
}

// Each is [name, [figure, unit], level].
function* figures(status, spectrum) {
  const { source, frames_lost: lost, free_disk_bytes: free } = status;
  const isOver = source.state === "finished";
  if (source.n_particles != null)
    yield ["Particle", [format.count(source.particle), `of ${format.count(source.n_particles)}`]];
  if (source.replay_n_frames != null)
    yield [
      "In file",
      [format.count(source.replay_frame), `of ${format.count(source.replay_n_frames)}`],
    ];
  else yield ["Frames", [format.count(status.n_frames)]];
  if (source.time_left_s != null && !isOver)
    yield ["Time left", format.duration(source.time_left_s)];
  if (status.finished) yield ["Scans", [format.count(status.n_scans)]];
  else {
    yield ["Rate", [format.number(status.frames_per_s), "/s"]];
    const age = status.last_frame_age_s;
    yield [
      "Last frame",
      age != null && age < 1 ? ["< 1", "s"] : format.duration(age),
      status.stalled ? "alarm" : "",
    ];
    yield ["Latency", format.duration((status.latency_ms ?? NaN) / 1000)];
  }
  yield ["Lost", [format.count(lost)], lost ? "alarm" : ""];
  const filled = spectrum?.saturation;
  if (filled != null)
    yield [
      "Saturation",
      [format.count(100 * filled), "%"],
      filled >= NEARLY_SATURATED ? "warning" : "",
    ];
  if (source.temperature_c != null)
    yield [
      source.cooler ? `Sensor, ${source.cooler}` : "Sensor",
      [format.count(source.temperature_c), "°C"],
    ];
  hasShutter ||= source.shutter_open != null;
  if (hasShutter)
    yield [
      "Shutter",
      [{ true: "Open", false: "Closed" }[source.shutter_open] ?? "–"],
      source.shutter_open ? "warning" : "",
    ];
  if (source.laser_power_mw != null)
    yield ["Laser", format.prefixed(1000 * source.laser_power_mw, ["µW", "mW", "W"])];
  if (source.dose_mj != null && !isOver)
    yield ["Dose", format.prefixed(source.dose_mj, ["mJ", "J", "kJ"])];
  if (free != null && !status.finished)
    yield [
      "Free disk",
      format.prefixed(free / 1e6, ["MB", "GB", "TB"]),
      free < status.low_disk_bytes ? "warning" : "",
    ];
}

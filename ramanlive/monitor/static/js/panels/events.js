// The latest events up to the frames in view, newest first.

import { $, element, reconcile, setCells, setHidden, setText } from "../dom.js";
import * as format from "../format.js";
import { view } from "../view.js";
import { eventKey, eventLength, openEvent, refreshEvent } from "./event-detail.js";

const list = $("#event-rows");
let latest;

function row(event) {
  const made = element("tr", { tabIndex: 0, onclick: () => openEvent(event) });
  made.addEventListener("keydown", ({ key }) => key === "Enter" && openEvent(event));
  return made;
}

export function showEvents(events) {
  latest = events;
  const reading =
    events.fraction_read != null && `reading the run, ${format.percent(events.fraction_read)}`;
  setText($("#event-count"), format.joined(`${format.count(events.n_events)} in the run`, reading));
  setHidden($("#no-events"), events.rows.length > 0);
  setHidden($("#older-events"), events.earlier_frame == null);
  $("#events").classList.toggle("configured", events.has_configurations);
  events.rows.forEach(refreshEvent);

  // Rows must not slide away from under a pointer that is about to click.
  const fresh = new Map(events.rows.map((event) => [eventKey(event), event]));
  const held = view.following && list.matches(":hover") && matchMedia("(hover: hover)").matches;
  const rows = held
    ? [...list.children].map(({ key, item }) => fresh.get(key) ?? item)
    : events.rows;
  reconcile(list, rows, {
    key: eventKey,
    create: row,
    update(made, event) {
      made.classList.toggle("open", !event.closed);
      setCells(made, [
        format.count(event.event),
        event.scan_name || format.count(event.scan),
        format.count(event.first_frame),
        eventLength(event),
        format.count(event.n_tracks),
        format.count(event.configuration),
      ]);
      made.cells[1].title = event.scan_name;
    },
  });
}

list.addEventListener("pointerleave", () => showEvents(latest));
$("#older-events").addEventListener("click", () => {
  view.change({ stop: latest.earlier_frame + 1, frame: null });
  list.closest(".scroll").scrollTop = 0;
});

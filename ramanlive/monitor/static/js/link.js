// The WebSocket. The server sends one update for each view it is sent. The page asks only one
// update ahead of what it has painted, so nothing queues up behind a slow page.

import { decode } from "./message.js";

const RETRY_MS = 1000;
const SILENCE_MS = 15000; // the server speaks several times a second

export function connect({ view, onUpdate, onLost }) {
  const url = new URL("api/live", location.href);
  url.protocol = "ws:";
  let socket;
  let silence;
  let waiting = [];

  function sendView() {
    if (socket.readyState !== WebSocket.OPEN) return;
    socket.send(JSON.stringify({ ...view.wanted, visible: !document.hidden }));
  }

  function flush() {
    const updates = waiting;
    waiting = [];
    if (updates.length > 1) sendView();
    if (updates.length) onUpdate(updates);
  }

  function expectMessage() {
    clearTimeout(silence);
    silence = setTimeout(lose, SILENCE_MS);
  }

  function lose() {
    clearTimeout(silence);
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close();
    waiting = [];
    onLost();
    setTimeout(open, RETRY_MS);
  }

  function open() {
    socket = Object.assign(new WebSocket(url), { binaryType: "arraybuffer" });
    socket.onopen = sendView;
    socket.onclose = lose;
    socket.onmessage = ({ data }) => {
      expectMessage();
      if (!waiting.length) sendView();
      waiting.push(decode(data));
      // A hidden tab gets no animation frames, but its title should still raise the alarm.
      if (document.hidden) flush();
      else requestAnimationFrame(flush);
    };
    expectMessage();
  }

  view.addEventListener("change", sendView);
  document.addEventListener("visibilitychange", flush);
  open();
}

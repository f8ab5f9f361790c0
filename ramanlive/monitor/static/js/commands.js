// Sends controls to the run, and says what came of them.

import { $, setLevel, setText } from "./dom.js";

const TOAST_MS = { good: 2000, alarm: 8000 };
const toast = $("#toast");
let timer;

export function say(text, level = "good") {
  setText(toast, text);
  setLevel(toast, level);
  toast.hidden = false;
  clearTimeout(timer);
  timer = setTimeout(() => (toast.hidden = true), TOAST_MS[level]);
}

// Resolves to whether the run took the command.
export async function send(command, confirmation) {
  try {
    const response = await fetch("api/command", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(command),
    });
    if (!response.ok) say(await response.text(), "alarm");
    else if (confirmation) say(confirmation);
    return response.ok;
  } catch {
    say("The service did not answer, so the control may not have reached it.", "alarm");
    return false;
  }
}

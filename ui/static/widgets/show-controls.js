// The host's buttons that run the show. Their routes are in ui/web/routes/host_controls.py.

import { request } from "../client/request.js";
import { DOUBLE_CLICK_MS, once, setText } from "./dom.js";

/** @import { Party } from "../client/api.js" */
/** @import { Connection } from "../client/connection.js" */

const touchScreen = matchMedia("(pointer: coarse)");

/** @param {Party} party */
function reachOf({ leads, roomOnly, canStart, phase }) {
  if (leads) return "These reach every room in the game.";
  if (roomOnly || phase === "playing" || phase === "starting") return "These act on your room only.";
  if (canStart) return "The game's founder has gone, so your Start reaches every room.";
  return "The game's founder runs the show. If they go, you can start after 15 seconds.";
}

/**
 * While the whole game waits, another host has nothing of their own to hold or start.
 * @param {string | undefined} action
 * @param {Party} party
 */
function isLeadersOnly(action, { leads, roomOnly, canStart, phase }) {
  if (leads || roomOnly || phase === "playing" || phase === "starting") return false;
  return action === "hold" || (action === "start" && !canStart);
}

/**
 * Wires each button with a `data-host` action, and shows it only in the phases named by its `data-when`.
 * @param {Connection} connection
 */
export function mountShowControls(connection) {
  /** @type {NodeListOf<HTMLButtonElement>} */
  const buttons = document.querySelectorAll("[data-host]");
  let pressedAt = -Infinity;
  for (const button of buttons) {
    const input = "unattended" in button.dataset ? { unattended: true } : {};
    button.addEventListener(
      "click",
      once(async ({ timeStamp }) => {
        // Not every phone counts taps, and the second of two lands on the button that replaced the first.
        if (touchScreen.matches && timeStamp - pressedAt < DOUBLE_CLICK_MS) return;
        pressedAt = timeStamp;
        await request(`${connection.base}/host/${button.dataset.host}`, input);
      }),
    );
  }
  connection.on("change", ({ party }) => {
    if (!party) return;
    for (const button of buttons) {
      button.hidden = !button.dataset.when?.split(" ").includes(party.phase);
      button.disabled = isLeadersOnly(button.dataset.host, party);
      button.title = reachOf(party);
    }
    for (const note of document.querySelectorAll("#reach")) setText(note, reachOf(party));
  });
}

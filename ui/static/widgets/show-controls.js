// The host's buttons that run the show. Their routes are in ui/web/routes/host_controls.py.

import { request } from "../client/request.js";
import { reporting } from "./dom.js";

/** @import { Connection } from "../client/connection.js" */

/**
 * Wires each button with a `data-host` action, and shows it only in the phases named by its `data-when`.
 * @param {Connection} connection
 */
export function mountShowControls(connection) {
  /** @type {NodeListOf<HTMLButtonElement>} */
  const buttons = document.querySelectorAll("[data-host]");
  for (const button of buttons) {
    button.addEventListener(
      "click",
      reporting(() => request(`${connection.base}/host/${button.dataset.host}`, {})),
    );
  }
  connection.on("change", ({ party }) => {
    if (party)
      for (const button of buttons) button.hidden = !button.dataset.when?.split(" ").includes(party.phase);
  });
}

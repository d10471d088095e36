// The host's switches and guest list. Their routes are in ui/web/routes/guest_controls.py.

import { request } from "../client/request.js";
import { byId, counted, element, reporting, setText } from "./dom.js";

/** @import { Seat, Switch } from "../client/api.js" */
/** @import { Connection } from "../client/connection.js" */

/** @param {Connection} connection */
async function listGuests(connection) {
  /** @type {Seat[]} */
  const guests = await request(
    `${connection.base}/guests?q=${encodeURIComponent(byId("guest-search", HTMLInputElement).value)}`,
  );
  const rows = guests.map(({ id, name, team }) => {
    const remove = element("button", { "aria-label": `Remove ${name}` }, "Remove");
    remove.addEventListener(
      "click",
      reporting(async () => {
        await request(`${connection.base}/host/remove`, { guest: id });
        await listGuests(connection);
        byId("guest-search").focus();
      }),
    );
    return element(
      "li",
      { class: "row", "data-team": team },
      element("bdi", { class: "grow clip" }, name),
      remove,
    );
  });
  byId("guest-list").replaceChildren(...rows);
}

/** @param {HTMLInputElement} box */
const switchOf = (box) => /** @type {Switch} */ (box.dataset.switch);

/** @param {Connection} connection */
export function mountGuestControls(connection) {
  /** @type {NodeListOf<HTMLInputElement>} */
  const switches = document.querySelectorAll("[data-switch]");
  byId("open-host").addEventListener(
    "click",
    reporting(() => listGuests(connection)),
  );
  byId("guest-search").addEventListener(
    "input",
    reporting(() => listGuests(connection)),
  );
  for (const box of switches) {
    box.addEventListener(
      "change",
      reporting(() => request(`${connection.base}/host/set`, { [switchOf(box)]: box.checked })),
    );
  }
  connection.on("change", ({ party }) => {
    if (!party) return;
    for (const box of switches) box.checked = party[switchOf(box)];
    byId("no-crowd").hidden = Boolean(party.url);
    byId("crowd").hidden = !party.url;
    byId("crowd-url", HTMLAnchorElement).href = party.url ?? "";
    setText(byId("crowd-url"), party.url ?? "");
    const { guests = 0, capacity = 0 } = party;
    setText(
      byId("guest-count"),
      `${counted(guests, "guest")} connected; ${capacity.toLocaleString("en")} fit`,
    );
  });
}

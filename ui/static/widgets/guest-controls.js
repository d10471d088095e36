// The host's controls over the room. Their routes are in ui/web/routes/guest_controls.py and moderator.py.

import { request } from "../client/request.js";
import { byId, counted, messageOf, once, setText, toast } from "./dom.js";
import { GuestList } from "./guest-list.js";

/** @import { Party, Switch } from "../client/api.js" */
/** @import { Connection } from "../client/connection.js" */

/** @param {Connection} connection */
function mountSwitches(connection) {
  /** @type {NodeListOf<HTMLInputElement>} */
  const boxes = document.querySelectorAll("[data-switch]");
  for (const box of boxes) {
    const name = /** @type {Switch} */ (box.dataset.switch);
    let saving = 0;
    const showSaved = () => {
      if (!saving) box.checked = Boolean(connection.state.party?.[name]);
    };
    box.addEventListener("change", async () => {
      saving++;
      const failure = await request(`${connection.base}/host/set`, { [name]: box.checked }).then(
        () => "",
        messageOf,
      );
      saving--;
      if (!failure) return;
      toast(failure);
      showSaved();
    });
    connection.on("change", ({ party }) => party && showSaved());
  }
}

/** @param {Party} party */
function showRoom({ url, guests = 0, capacity = 0, capped, proxied, noWebSockets }) {
  byId("no-crowd").hidden = Boolean(url);
  byId("crowd").hidden = !url;
  byId("crowd-url", HTMLAnchorElement).href = url ?? "";
  setText(byId("crowd-url"), url ?? "");
  setText(byId("guest-count"), `${counted(guests, "guest")} connected; ${capacity.toLocaleString("en")} fit`);
  byId("cap-seats").hidden = !url || Boolean(proxied);
  byId("capped").hidden = !capped;
  setText(byId("capped-address"), capped ?? "");
  byId("no-websockets").hidden = !noWebSockets;
  document.getElementById("open-host")?.classList.toggle("alerting", Boolean(capped || noWebSockets));
}

/** @param {Connection} connection */
function mountModeratorLink(connection) {
  /** @param {object} [renewing] */
  async function show(renewing) {
    /** @type {{ url: string }} */
    const { url } = await request(`${connection.base}/moderator`, renewing);
    byId("moderator-qr", HTMLImageElement).src = `${connection.base}/moderator.svg?at=${Date.now()}`;
    byId("moderator-url", HTMLAnchorElement).href = url;
    setText(byId("moderator-url"), url);
    if (!renewing) byId("moderator", HTMLDialogElement).showModal();
  }
  byId("open-moderator").addEventListener(
    "click",
    once(() => show()),
  );
  byId("renew-moderator").addEventListener(
    "click",
    once(() => show({})),
  );
}

/** @param {Connection} connection */
export function mountGuestControls(connection) {
  const list = new GuestList(connection);
  mountSwitches(connection);
  if (document.body.dataset.role === "owner") mountModeratorLink(connection);
  byId("capped-address").addEventListener("click", () => list.find(connection.state.party?.capped ?? ""));
  byId("change-code").addEventListener(
    "click",
    once(async () => {
      await request(`${connection.base}/host/code`, {});
      toast("The room has a new code. Guests who are in stay in.");
    }),
  );
  connection.on("change", ({ party }) => party && showRoom(party));
}

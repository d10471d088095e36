// The projector's way in for phones: the QR code, the address to type, and the host's choice of address.

import { request } from "../client/request.js";
import { byId, element, reporting, setText } from "./dom.js";

/** @import { Addresses } from "../client/api.js" */
/** @import { Connection } from "../client/connection.js" */

/** @param {Connection} connection */
export function mountJoinCard(connection) {
  const picture = byId("qr", HTMLImageElement);
  picture.addEventListener("error", () => delete picture.dataset.url); // The next frame tries again.
  connection.on("change", (_, { party: { url, locked, phase } }) => {
    byId("join").hidden = !url || locked;
    document.body.classList.toggle("gathering", phase === "held");
    if (!url || locked || picture.dataset.url === url) return;
    const { host, pathname, searchParams } = new URL(url);
    picture.dataset.url = url;
    picture.src = `${document.body.dataset.root}qr.svg?game=${connection.gameId}&for=${encodeURIComponent(url)}`;
    // Behind a path prefix, some proxies answer only with the slash.
    setText(byId("join-address"), pathname === "/" ? host : host + pathname);
    setText(byId("join-code"), searchParams.get("room") ?? "");
  });
}

async function listAddresses() {
  /** @type {Addresses} */
  const { addresses, chosen } = await request("/addresses");
  const menu = byId("address", HTMLSelectElement);
  menu.hidden = addresses.length < 2;
  menu.replaceChildren(
    ...addresses.map(({ address, adapter }) =>
      element("option", { value: address }, `${address} (${adapter})`),
    ),
  );
  menu.value = chosen ?? "";
}

/** @param {Connection} connection */
export function mountAddressMenu(connection) {
  const menu = byId("address", HTMLSelectElement);
  menu.addEventListener(
    "change",
    reporting(() => request("/addresses", { address: menu.value })),
  );
  /** @type {string | null} */
  let listedFor = null;
  connection.on("change", ({ party }) => {
    if (!party || party.url === listedFor) return;
    listedFor = party.url;
    reporting(listAddresses)();
  });
}

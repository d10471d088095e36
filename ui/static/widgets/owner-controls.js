// The owner's controls on the play page. Their markup is in pages/owner.html.

import { request } from "../client/request.js";
import { mountBots } from "./bots-dialog.js";
import { byId, find, reporting, setText, toast } from "./dom.js";
import { mountGuestControls } from "./guest-controls.js";
import { mountShowControls } from "./show-controls.js";

/** @import { Invite } from "../client/api.js" */
/** @import { Connection } from "../client/connection.js" */

/** @param {Connection} connection */
async function copyInvite(connection) {
  /** @type {Invite} */
  const { invite, caveat } = await request(`${connection.base}/invite`);
  let copied = true;
  try {
    await navigator.clipboard.writeText(invite);
  } catch {
    // The clipboard needs a secure context and the browser's consent.
    copied = false;
  }
  if (caveat || !copied) {
    byId("invite-caveat").hidden = !caveat;
    setText(byId("invite-caveat"), caveat);
    byId("invite-text", HTMLTextAreaElement).value = invite;
    byId("invite", HTMLDialogElement).showModal();
    byId("invite-text", HTMLTextAreaElement).select();
  }
  if (copied) toast(`Invite copied. A friend joins with: ${byId("join-command").textContent}`);
}

/** @param {Connection} connection */
export function mountOwner(connection) {
  mountShowControls(connection);
  mountGuestControls(connection);
  mountBots();
  byId("copy-invite").addEventListener(
    "click",
    reporting(() => copyInvite(connection)),
  );
  // A small screen has no room for all the owner's buttons beside the game.
  byId("more").addEventListener("click", () => {
    const open = find(document, "header").classList.toggle("more");
    byId("more").setAttribute("aria-expanded", String(open));
    setText(byId("more"), open ? "Less" : "More");
  });
  byId("open-host").addEventListener("click", () => byId("host", HTMLDialogElement).showModal());
}

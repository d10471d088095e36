// The owner's controls on the play page. Their markup is in pages/owner.html, their routes in ui/web/routes/owner.py.

import { request } from "../client/request.js";
import { mountBots } from "./bots-dialog.js";
import { byId, counted, element, reporting, setText, toast } from "./dom.js";

/** @import { Invite, Seat, Switch } from "../client/api.js" */
/** @import { Connection } from "../client/connection.js" */

/**
 * Wires each button with a `data-host` action, and shows it only in the phases named by its `data-when`.
 * @param {Connection} connection
 */
export function mountHostButtons(connection) {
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

/** @param {Connection} connection */
async function copyInvite(connection) {
  /** @type {Invite} */
  const { invite, caveat } = await request(`${connection.base}/invite`);
  let copied = true;
  try {
    await navigator.clipboard.writeText(invite);
    toast("Invite copied. A friend joins with: panoptipong play INVITE");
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
}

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
export function mountOwner(connection) {
  /** @type {NodeListOf<HTMLInputElement>} */
  const switches = document.querySelectorAll("[data-switch]");
  mountHostButtons(connection);
  mountBots();
  byId("copy-invite").addEventListener(
    "click",
    reporting(() => copyInvite(connection)),
  );
  byId("open-host").addEventListener(
    "click",
    reporting(async () => {
      byId("host", HTMLDialogElement).showModal();
      await listGuests(connection);
    }),
  );
  byId("guest-search").addEventListener(
    "input",
    reporting(() => listGuests(connection)),
  );
  byId("fresh").addEventListener(
    "click",
    reporting(() => request(`${connection.base}/host/fresh`, {})),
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

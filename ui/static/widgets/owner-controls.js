// The owner's controls on the play page. Their markup is in pages/owner.html, their routes in ui/web/owner.py.

import { mountBots } from "./bots-dialog.js";
import { request } from "../client/request.js";
import { byId, counted, element, reporting, setText, toast } from "./dom.js";

/** Wires each button with a `data-host` action, and shows it only in the phases named by its `data-when`. */
export function mountHostButtons(connection) {
  const buttons = document.querySelectorAll("[data-host]");
  for (const button of buttons) {
    button.addEventListener("click", reporting(() => request(`${connection.base}/host/${button.dataset.host}`, {})));
  }
  connection.on("change", ({ party }) => {
    if (party) for (const button of buttons) button.hidden = !button.dataset.when.split(" ").includes(party.phase);
  });
}

async function copyInvite(connection) {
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
    byId("invite-text").value = invite;
    byId("invite").showModal();
    byId("invite-text").select();
  }
}

async function listGuests(connection) {
  const guests = await request(`${connection.base}/guests?q=${encodeURIComponent(byId("guest-search").value)}`);
  const rows = guests.map(({ id, name, team }) => {
    const remove = element("button", { "aria-label": `Remove ${name}` }, "Remove");
    remove.addEventListener("click", reporting(async () => {
      await request(`${connection.base}/host/remove`, { guest: id });
      await listGuests(connection);
      byId("guest-search").focus();
    }));
    return element("li", { class: "row", "data-team": team }, element("bdi", { class: "grow clip" }, name), remove);
  });
  byId("guest-list").replaceChildren(...rows);
}

export function mountOwner(connection) {
  const switches = document.querySelectorAll("[data-switch]");
  mountHostButtons(connection);
  mountBots();
  byId("copy-invite").addEventListener("click", reporting(() => copyInvite(connection)));
  byId("open-host").addEventListener("click", reporting(async () => {
    byId("host").showModal();
    await listGuests(connection);
  }));
  byId("guest-search").addEventListener("input", reporting(() => listGuests(connection)));
  byId("fresh").addEventListener("click", reporting(() => request(`${connection.base}/host/fresh`, {})));
  for (const box of switches) {
    box.addEventListener("change", reporting(() => request(`${connection.base}/host/set`, { [box.dataset.switch]: box.checked })));
  }
  connection.on("change", ({ party }) => {
    if (!party) return;
    for (const box of switches) box.checked = party[box.dataset.switch];
    byId("no-crowd").hidden = Boolean(party.url);
    byId("crowd").hidden = !party.url;
    byId("crowd-url").href = party.url ?? "";
    setText(byId("crowd-url"), party.url ?? "");
    setText(byId("guest-count"), `${counted(party.guests, "guest")} connected; ${party.capacity.toLocaleString("en")} fit`);
  });
}

// The owner's controls on the play page. Their markup is in pages/owner.html, their routes in ui/web/owner.py.

import { mountBots } from "./bots.js";
import { byId, counted, element, reporting, request, setText, toast } from "./dom.js";

/** Wires each button with a `data-host` action, and shows it only in the phases named by its `data-when`. */
export function mountHostButtons(link) {
  const buttons = document.querySelectorAll("[data-host]");
  for (const button of buttons) {
    button.addEventListener("click", reporting(() => request(`${link.base}/host/${button.dataset.host}`, {})));
  }
  link.on("change", ({ party }) => {
    if (party) for (const button of buttons) button.hidden = !button.dataset.when.split(" ").includes(party.phase);
  });
}

async function copyInvite(link) {
  const { invite, caveat } = await request(`${link.base}/invite`);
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

async function listGuests(link) {
  const guests = await request(`${link.base}/guests?q=${encodeURIComponent(byId("guest-search").value)}`);
  const rows = guests.map(({ id, name, team }) => {
    const remove = element("button", { "aria-label": `Remove ${name}` }, "Remove");
    remove.addEventListener("click", reporting(async () => {
      await request(`${link.base}/host/remove`, { guest: id });
      await listGuests(link);
      byId("guest-search").focus();
    }));
    return element("li", { class: "row", "data-team": team }, element("bdi", { class: "grow clip" }, name), remove);
  });
  byId("guest-list").replaceChildren(...rows);
}

export function mountOwner(link) {
  const switches = document.querySelectorAll("[data-switch]");
  mountHostButtons(link);
  mountBots();
  byId("copy-invite").addEventListener("click", reporting(() => copyInvite(link)));
  byId("open-host").addEventListener("click", reporting(async () => {
    byId("host").showModal();
    await listGuests(link);
  }));
  byId("guest-search").addEventListener("input", reporting(() => listGuests(link)));
  byId("fresh").addEventListener("click", reporting(() => request(`${link.base}/host/fresh`, {})));
  for (const box of switches) {
    box.addEventListener("change", reporting(() => request(`${link.base}/host/set`, { [box.dataset.switch]: box.checked })));
  }
  link.on("change", ({ party }) => {
    if (!party) return;
    for (const box of switches) box.checked = party[box.dataset.switch];
    byId("no-crowd").hidden = Boolean(party.url);
    byId("crowd").hidden = !party.url;
    byId("crowd-url").href = party.url ?? "";
    setText(byId("crowd-url"), party.url ?? "");
    setText(byId("guest-count"), `${counted(party.guests, "guest")} connected; ${party.capacity.toLocaleString("en")} fit`);
  });
}

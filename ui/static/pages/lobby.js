// Keeps the lobby's list fresh, and founds games for the owner.

import { request } from "../client/request.js";
import { byId, reporting } from "../widgets/dom.js";

const REFRESH_MS = 3000;
const { root = "/" } = document.body.dataset;

async function refresh() {
  const page = new DOMParser().parseFromString(await (await fetch(root)).text(), "text/html");
  const [shown, fresh] = [byId("games"), page.getElementById("games")];
  if (!fresh || fresh.isEqualNode(shown)) return;
  const focused = document.activeElement?.getAttribute("href");
  shown.replaceWith(fresh);
  [...fresh.querySelectorAll("a")].find((game) => game.getAttribute("href") === focused)?.focus();
}
// A failed refresh leaves the list as it was, and the next one tries again.
setInterval(() => document.hidden || refresh().catch(() => {}), REFRESH_MS);

// Only the owner's page has the form.
const form = document.forms.namedItem("found");
form?.addEventListener(
  "submit",
  reporting(async (event) => {
    event.preventDefault();
    const { name, base, ...numbers } = Object.fromEntries(new FormData(form));
    /** @type {Record<string, FormDataEntryValue | number>} */
    const rules = { base };
    for (const [key, value] of Object.entries(numbers)) if (value) rules[key] = Number(value);
    const game = await request(`${root}fn/lobby/createGame`, { name, rules });
    location.assign(`${root}game/${game}`);
  }),
);

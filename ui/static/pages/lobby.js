// Keeps the lobby's list fresh, and founds games for the owner.

import { byId } from "../widgets/dom.js";
import { mountFoundingForm } from "../widgets/founding-form.js";
import { colourTeams } from "../widgets/look.js";
import { Results } from "../widgets/results.js";

const REFRESH_MS = 3000;
const RESULTS_EVERY_MS = 10000; // Each time, the node asks the holders of many games.
const { root = "/" } = document.body.dataset;

let listed = byId("games").outerHTML; // As the node sent it, before it was coloured.

/** Each game's row, and its past matches, take its teams' colours. */
function colourGames() {
  for (const { dataset } of byId("games").querySelectorAll("a")) {
    if (!dataset.colours) continue;
    const [L, R] = dataset.colours.split(" ");
    for (const part of document.querySelectorAll(`[data-game="${dataset.game}"]`)) {
      if (part instanceof HTMLElement) colourTeams(part, { L, R });
    }
  }
}
colourGames();

/** Gives whether the node answered, rather than a proxy in its place. */
async function refresh() {
  const response = await fetch(root);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const [shown, fresh] = [byId("games"), page.getElementById("games")];
  if (!fresh || fresh.outerHTML === listed) return response.status < 500;
  listed = fresh.outerHTML;
  const focused = document.activeElement?.getAttribute("href");
  shown.replaceWith(fresh);
  colourGames();
  [...fresh.querySelectorAll("a")].find((game) => game.getAttribute("href") === focused)?.focus();
  return true;
}

/** @param {boolean} stopped */
function showStopped(stopped) {
  byId("stopped").hidden = !stopped;
  document.body.classList.toggle("stopped", stopped);
  byId("games").inert = stopped;
}

async function keepFresh() {
  if (!document.hidden) showStopped(!(await refresh().catch(() => false)));
  setTimeout(keepFresh, REFRESH_MS);
}
setTimeout(keepFresh, REFRESH_MS);

/** @param {Results} results */
async function keepResultsFresh(results) {
  const { container } = results;
  if (!document.hidden) container.hidden = !(await results.refresh().catch(() => !container.hidden));
  colourGames();
  setTimeout(keepResultsFresh, RESULTS_EVERY_MS, results);
}

// Only the owner's page has the form and the results.
const form = document.forms.namedItem("found");
if (form) {
  mountFoundingForm(form, root);
  keepResultsFresh(new Results(byId("results"), root));
}

// The owner's dialog for bots and scripts. Its markup is in pages/bots.html, its routes in ui/web/routes/bots.py.

import { request } from "../client/request.js";
import { byId, element, reporting, TEAM_NAMES } from "./dom.js";

/** @import { Bot, Bots, Script } from "../client/api.js" */

const REFRESH_MS = 1000;

/**
 * The lists scroll, and a fault must not lie out of sight.
 * @template {{ problem: string }} Row
 * @param {Row[]} rows
 */
function troubledFirst(rows) {
  return [...rows.filter((row) => row.problem), ...rows.filter((row) => !row.problem)];
}

/** @param {Script} script */
function stateOf({ running, stale, helper }) {
  if (helper) return "is a helper: it has no script = Script()";
  if (running) return stale ? "is running its last good version" : "is running";
  return stale ? "does not load" : "is off until you save it again";
}

export function mountBots() {
  const { root, game } = document.body.dataset;
  /**
   * @template [Answer=unknown]
   * @param {string} route
   * @param {object} [body]
   * @returns {Promise<Answer>}
   */
  const ask = (route, body) => request(`${root}${route}?game=${game}`, body);
  const [dialog, choice] = [byId("bots", HTMLDialogElement), byId("bot-choice", HTMLSelectElement)];
  let shown = "";
  /** @type {number | undefined} */
  let timer;

  /** @param {Bot} bot */
  function botRow({ id, name, team, problem }) {
    const remove = element("button", { "aria-label": `Remove ${name}` }, "Remove");
    remove.addEventListener(
      "click",
      reporting(async () => {
        await ask("bots/remove", { id });
        await refresh();
        choice.focus();
      }),
    );
    const side = element("span", { class: "soft" }, team ? TEAM_NAMES[team] : "waiting for a seat");
    return element(
      "li",
      { class: "row", "data-team": team },
      element("bdi", { class: "grow clip" }, name),
      side,
      remove,
      element("p", { class: "fault" }, problem),
    );
  }

  /** @param {Script} script */
  function scriptRow(script) {
    const { name, problem } = script;
    const state = element("span", { class: "soft" }, ` ${stateOf(script)}`);
    return element("li", {}, element("b", {}, name), state, element("p", { class: "fault" }, problem));
  }

  async function refresh() {
    /** @type {Bots} */
    const answer = await ask("bots");
    const fresh = JSON.stringify(answer);
    if (fresh === shown) return;
    shown = fresh;
    const chosen = choice.value || "human";
    choice.replaceChildren(...answer.available.map((name) => new Option(name, name, false, name === chosen)));
    byId("bot-list").replaceChildren(...troubledFirst(answer.bots).map(botRow));
    byId("script-list").replaceChildren(...troubledFirst(answer.scripts).map(scriptRow));
    byId("no-scripts").hidden = answer.scripts.length > 0;
  }

  byId("open-bots").addEventListener(
    "click",
    reporting(async () => {
      await refresh();
      dialog.showModal();
      timer = setInterval(reporting(refresh), REFRESH_MS);
    }),
  );
  dialog.addEventListener("close", () => clearInterval(timer));
  byId("add-bot").addEventListener(
    "submit",
    reporting(async (event) => {
      event.preventDefault();
      await ask("bots/add", { bot: choice.value });
      await refresh();
    }),
  );
}

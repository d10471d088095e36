// The owner's dialog for bots and scripts. Its markup is in pages/bots.html, its routes in ui/web/routes/bots.py.

import { request } from "../client/request.js";
import { byId, element, reporting, TEAM_NAMES } from "./dom.js";

/** @import { Bots, Script, Seat } from "../client/api.js" */

const REFRESH_MS = 1000;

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

  /** @param {Seat} bot */
  function botRow({ id, name, team }) {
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
    );
  }

  /** @param {Script} script */
  function scriptRow({ name, running, problem }) {
    const state = element(
      "span",
      { class: "soft" },
      running ? " is running" : " is off until you save it again",
    );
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
    byId("bot-list").replaceChildren(...answer.bots.map(botRow));
    byId("script-list").replaceChildren(...answer.scripts.map(scriptRow));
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

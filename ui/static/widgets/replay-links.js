// Links to the replays of finished matches, on the owner's play page.

import { request } from "../client/request.js";
import { byId, element, find, reporting, TEAM_NAMES } from "./dom.js";

/** @import { Matches } from "../client/api.js" */
/** @import { Connection } from "../client/connection.js" */

const MOST_LINKS = 1000; // The replay page's own menu goes further back.

/** @param {Connection} connection */
export function mountReplayLinks(connection) {
  /** @type {(match: number, words: string) => HTMLElement} */
  const watch = (match, words) =>
    element(
      "a",
      { class: "button", href: `${connection.base}/replay?match=${match}`, target: "_blank" },
      words,
    );
  const button = element("button", { id: "open-replays", hidden: "" }, "Replays");
  const list = element("section", { id: "replay-list" });
  const title = element(
    "form",
    { method: "dialog", class: "row" },
    element("h2", { class: "grow" }, "Finished matches"),
    element("button", {}, "Close"),
  );
  const dialog = element("dialog", { class: "card", "aria-label": "Finished matches" }, title, list);
  const latest = element("p", { id: "latest-replay" });
  latest.style.cssText = "pointer-events: auto; margin: 0.8rem 0 0.5rem";
  byId("open-host").before(button);
  find(byId("banner"), "div").append(latest);
  document.body.append(dialog);

  button.addEventListener(
    "click",
    reporting(async () => {
      /** @type {Matches} */
      const { finished } = await request(`${connection.base}/replay/matches`);
      const results = new Map(
        finished.map((end) => [end.match, `: ${TEAM_NAMES[end.winner]} won, ${end.scoreL} : ${end.scoreR}`]),
      );
      list.replaceChildren();
      const { score } = connection.state;
      const newest = score ? score.match - (score.winner ? 0 : 1) : -1;
      for (let match = newest; match >= 0 && list.children.length < MOST_LINKS; match--) {
        const words = element("span", { class: "grow" }, `Match ${match + 1}${results.get(match) ?? ""}`);
        list.append(element("div", { class: "row" }, words, watch(match, "Watch")));
      }
      dialog.showModal();
    }),
  );
  connection.on("change", ({ score }) => {
    if (!score) return;
    button.hidden = !score.match && !score.winner;
    latest.hidden = !score.winner;
    if (score.winner) latest.replaceChildren(watch(score.match, "Watch the replay"));
  });
}

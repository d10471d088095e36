// Links to the replays of finished matches, on the owner's play page.

import { request } from "../client/request.js";
import { TEAM_NAMES, byId, element, reporting } from "./dom.js";

const MOST_LINKS = 1000; // The replay page's own menu goes further back.

export function mountReplayLinks(connection) {
  const watch = (match, words) => element("a", { class: "button", href: `${connection.base}/replay?match=${match}`, target: "_blank" }, words);
  const button = element("button", { id: "open-replays", hidden: "" }, "Replays");
  const list = element("section", { id: "replay-list" });
  const title = element("form", { method: "dialog", class: "row" }, element("h2", { class: "grow" }, "Finished matches"), element("button", {}, "Close"));
  const dialog = element("dialog", { class: "card", "aria-label": "Finished matches" }, title, list);
  const latest = element("p", { id: "latest-replay" });
  latest.style.cssText = "pointer-events: auto; margin: 0.8rem 0 0.5rem";
  byId("open-host").before(button);
  byId("banner").firstElementChild.append(latest);
  document.body.append(dialog);

  button.addEventListener("click", reporting(async () => {
    const { finished } = await request(`${connection.base}/replay/matches`);
    const results = new Map(finished.map((end) => [end.match, `: ${TEAM_NAMES[end.winner]} won, ${end.scoreL} : ${end.scoreR}`]));
    list.replaceChildren();
    for (let match = connection.state.score.match - !connection.state.score.winner; match >= 0 && list.children.length < MOST_LINKS; match--) {
      const words = element("span", { class: "grow" }, `Match ${match + 1}${results.get(match) ?? ""}`);
      list.append(element("div", { class: "row" }, words, watch(match, "Watch")));
    }
    dialog.showModal();
  }));
  connection.on("change", ({ score }) => {
    if (!score) return;
    button.hidden = !score.match && !score.winner;
    latest.hidden = !score.winner;
    if (score.winner) latest.replaceChildren(watch(score.match, "Watch the replay"));
  });
}

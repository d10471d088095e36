// The standings, and links to the replays of finished matches, on the owner's play page.

import { byId, element, find, once } from "./dom.js";
import { Results } from "./results.js";

/** @import { Connection } from "../client/connection.js" */

const REFRESH_MS = 2000;

/** @param {Connection} connection */
export function mountReplayLinks(connection) {
  /** @type {(match: number, words: string) => HTMLElement} */
  const watch = (match, words) =>
    element(
      "a",
      { class: "button", href: `${connection.base}/replay?match=${match}`, target: "_blank" },
      words,
    );
  const button = element("button", { id: "open-replays" }, "Results & replays");
  const list = element("section", { id: "replay-list", class: "results" });
  const { root = "/", game } = document.body.dataset;
  const results = new Results(list, root, game);
  const title = element(
    "form",
    { method: "dialog", class: "row" },
    element("h2", { class: "grow" }, "Results and replays"),
    element("button", {}, "Close"),
  );
  const dialog = element("dialog", { class: "card", "aria-label": "Results and replays" }, title, list);
  const latest = element("p", { id: "latest-replay" });
  latest.style.cssText = "pointer-events: auto; margin: 0.8rem 0 0.5rem";
  byId("open-host").before(button);
  find(byId("banner"), "div").append(latest);
  document.body.append(dialog);

  button.addEventListener(
    "click",
    once(async () => {
      await results.refresh();
      dialog.showModal();
    }),
  );
  // A failed refresh leaves the list as it was; the page itself says when its node has gone.
  setInterval(() => dialog.open && results.refresh().catch(() => {}), REFRESH_MS);
  connection.on("change", ({ score }) => {
    if (!score) return;
    latest.hidden = !score.winner;
    if (score.winner) latest.replaceChildren(watch(score.match, "Watch the replay"));
  });
}

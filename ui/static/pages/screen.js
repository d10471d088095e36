// The projector view. It takes no seat.

import { Connection } from "../client/connection.js";
import { byId, byTeam, find, reporting, TEAMS } from "../widgets/dom.js";
import { mountGameView } from "../widgets/game-view.js";
import { VoteDots } from "../widgets/vote-dots.js";

const POINTER_MS = 3000;

const connection = new Connection({ screen: true });
const voteDots = byTeam(
  (team) => new VoteDots(find(document, `[data-team="${team}"] .vote-dots`, HTMLCanvasElement)),
);
mountGameView(connection);
connection.on("change", ({ game, gauges, teams }, state) => {
  if (game) for (const team of TEAMS) voteDots[team].recolour();
  if (!state.game || !(gauges || teams)) return;
  for (const team of TEAMS) voteDots[team].show(state.teams[team].players, state.gauges[team]);
});

/** @type {number | undefined} */
let pointerTimer;
function showTools() {
  document.body.classList.add("pointing");
  clearTimeout(pointerTimer);
  pointerTimer = setTimeout(() => document.body.classList.remove("pointing"), POINTER_MS);
}
for (const event of ["pointermove", "pointerdown", "keydown"]) addEventListener(event, showTools);
showTools();

byId("fullscreen").hidden = !document.fullscreenEnabled; // An iPhone has no full screen.
byId("fullscreen").addEventListener(
  "click",
  reporting(async () => {
    await (document.fullscreenElement
      ? document.exitFullscreen()
      : document.documentElement.requestFullscreen());
  }),
);

/** The lock lapses whenever the page is hidden. Browsers have none on plain HTTP, or to spare a battery. */
function stayAwake() {
  if (!document.hidden) navigator.wakeLock?.request("screen").catch(() => {});
}
document.addEventListener("visibilitychange", stayAwake);
stayAwake();

if (!("overlay" in document.body.dataset)) {
  const [join, result, feed] = await Promise.all([
    import("../widgets/join-card.js"),
    import("../widgets/result-screen.js"),
    import("../widgets/chat-feed.js"),
  ]);
  join.mountJoinCard(connection);
  result.mountResultScreen(connection);
  feed.mountChatFeed(connection);
  if (document.body.dataset.role === "owner") {
    (await import("../widgets/show-controls.js")).mountShowControls(connection);
    join.mountAddressMenu(connection);
  }
}
connection.start();

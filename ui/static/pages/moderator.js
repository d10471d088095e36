// The host's controls on a phone. It takes no seat.

import { Connection } from "../client/connection.js";
import { byId, setText, TEAM_NAMES } from "../widgets/dom.js";
import { mountGuestControls } from "../widgets/guest-controls.js";
import { showLook } from "../widgets/look.js";
import { mountShowControls } from "../widgets/show-controls.js";

const PHASES = {
  held: "Held for scanning",
  starting: "Starting",
  playing: "Playing",
  paused: "Paused",
  result: "Showing the result",
};

const connection = new Connection({ screen: true });

function showStanding() {
  const { party, score, status } = connection.state;
  const scores = score && `${TEAM_NAMES.L} ${score.L} : ${score.R} ${TEAM_NAMES.R}`;
  const words = connection.online && party && [PHASES[party.phase], scores, status.notice].filter(Boolean);
  setText(byId("standing"), connection.dismissal ?? (words ? words.join(" · ") : "Offline. Reconnecting."));
  for (const section of document.querySelectorAll("section")) section.toggleAttribute("inert", !words);
}

mountShowControls(connection);
mountGuestControls(connection);
connection.on("connection", showStanding);
connection.on("change", ({ game, party, score, status }) => {
  if (party?.movedTo) location.replace(location.href.replace(connection.gameId, party.movedTo));
  if (game) {
    showLook(game);
    setText(byId("game-name"), game.name);
  }
  if (party || score || status) showStanding();
});
connection.start();

// The play page: a full view on a laptop, a controller on a phone.

import { Connection } from "../client/connection.js";
import { mountChat } from "../widgets/chat.js";
import { byId, remembered, setText, TEAM_NAMES, TEAMS, toast } from "../widgets/dom.js";
import { mountGameView, teamPart } from "../widgets/game-view.js";
import { isTyping, watchMoveInput } from "../widgets/move-input.js";
import { showRoster } from "../widgets/roster.js";

/** @import { Move, You } from "../client/api.js" */

const connection = new Connection();
const court = mountGameView(connection);
const upButton = byId("up", HTMLButtonElement);
const downButton = byId("down", HTMLButtonElement);
const watchingKey = `watching ${connection.gameId}`;
let watching = remembered("sessionStorage", watchingKey) === "true";
/** @type {Move} */
let pressed = 0;
/** @type {Move | "away" | null} */
let held = null; // What the node was last told to hold, under live rules.

const myTeam = () => connection.state.you?.team ?? null;

function takeSeat() {
  const leaving = connection.state.party?.movedTo && connection.state.you?.role !== "owner";
  if (connection.online && connection.state.game && !watching && !myTeam() && !leaving)
    connection.sendLocking("pong/join");
}

function hold() {
  const move = document.hidden ? "away" : pressed;
  if (!connection.online || !myTeam() || !connection.state.game?.live || move === held) return;
  held = move;
  if (move === "away") connection.sendLocking("pong/away");
  else connection.sendLocking("pong/vote", { move });
}

/** @param {Move} move */
function press(move) {
  pressed = move;
  court.showOwn(myTeam(), move);
  if (!myTeam()) return;
  if (connection.state.game?.live) hold();
  else if (move && connection.online) connection.sendLocking("pong/vote", { move });
}

/** @param {You} you */
function showSeat({ team, idle }) {
  document.body.dataset.team = team ?? "";
  for (const side of TEAMS) teamPart(side, ".gauge").parentElement?.classList.toggle("mine", side === team);
  court.showOwn(team, pressed);
  setText(byId("seat"), team ? "Leave" : "Join");
  byId("seat").classList.toggle("primary", !team);
  upButton.disabled = downButton.disabled = !team;
  const place = team && `You are ${TEAM_NAMES[team]}, on the ${team === "L" ? "left" : "right"}`;
  setText(byId("seat-title"), place ?? "You are watching");
  const how = connection.state.game?.live ? "Hold to move." : "Each press is one vote.";
  const advice = idle
    ? "You went idle. Press up or down to come back."
    : `${how} Tap the court to say “aim here”.`;
  setText(byId("seat-advice"), team ? advice : "Press Join to take a seat.");
}

connection.on("connection", () => {
  if (!connection.online) held = null;
});
connection.on("change", (changed, state) => {
  if (!state.you) return;
  if (changed.you || changed.game) showSeat(state.you);
  if (!state.game) return;
  // A new connection brings every block. A join that timed out while the node caught up is tried again.
  if (changed.game || changed.status) takeSeat();
  if (changed.you) {
    if (!myTeam()) held = null;
    hold();
  }
  if (changed.roster || changed.teams || changed.you) {
    for (const team of TEAMS) showRoster(teamPart(team, ".roster"), team, state, state.you);
  }
});
connection.on("pong/error", ({ message }) => connection.dismissal || toast(message));
connection.on(
  "pong/point",
  ({ team }) => team === myTeam() && navigator.userActivation?.hasBeenActive && navigator.vibrate?.(60),
);

watchMoveInput(
  new Map([
    [upButton, -1],
    [downButton, 1],
  ]),
  press,
);
document.addEventListener("visibilitychange", hold);
byId("seat").addEventListener("click", () => {
  watching = Boolean(myTeam());
  remembered("sessionStorage", watchingKey, watching);
  connection.sendLocking(watching ? "pong/leave" : "pong/join");
});
court.canvas.addEventListener(
  "click",
  ({ clientY }) => myTeam() && connection.sendUnlocked("pong/hint", { y: court.boardY(clientY) }),
);
addEventListener("keydown", (event) => {
  if (isTyping(event) || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const fifth = /^Digit([1-5])$/.exec(event.code)?.[1];
  const { game } = connection.state;
  if (fifth && game && myTeam())
    connection.sendUnlocked("pong/hint", { y: ((Number(fifth) - 0.5) / 5) * game.height });
  if (event.code === "KeyM") byId("mute").click();
  if (event.code === "KeyT") {
    event.preventDefault();
    byId("chat-text").focus();
  }
});

mountChat(connection);
if (document.body.dataset.role === "owner") {
  const [owner, replays] = await Promise.all([
    import("../widgets/owner-controls.js"),
    import("../widgets/replay-links.js"),
  ]);
  owner.mountOwner(connection);
  replays.mountReplayLinks(connection);
}
connection.start();

// The play page: a full view on a laptop, a controller on a phone.

import { Connection } from "../client/connection.js";
import { mountChat } from "../widgets/chat.js";
import { byId, dropFocus, TEAMS, toast } from "../widgets/dom.js";
import { mountGameView, teamPart } from "../widgets/game-view.js";
import { isTyping, watchMoveInput } from "../widgets/move-input.js";
import { OwnResult } from "../widgets/own-result.js";
import { showRoster } from "../widgets/roster.js";
import { mountSeat } from "../widgets/seat.js";
import { mountTurnBar } from "../widgets/turn-bar.js";

/** @import { Move } from "../client/api.js" */

const connection = new Connection();
const court = mountGameView(connection);
const chat = mountChat(connection);
const ownResult = new OwnResult(connection);
const upButton = byId("up", HTMLButtonElement);
const downButton = byId("down", HTMLButtonElement);
/** @type {Move} */
let pressed = 0;
/** @type {Move | "away" | null} */
let held = null; // What the node was last told to hold, under live rules.

const myTeam = () => connection.state.you?.team ?? null;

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
  ownResult.press(move);
  if (connection.state.game?.live) hold();
  else if (move && connection.online) connection.sendLocking("pong/vote", { move, follow: true });
}

connection.on("connection", () => {
  if (!connection.online) held = null;
  if (connection.dismissal) court.showOwn(null, 0);
});
connection.on("change", (changed, state) => {
  if (!state.you || !state.game) return;
  if (changed.you || changed.game) {
    court.showOwn(myTeam(), pressed);
    if (!myTeam()) held = null;
    hold();
  }
  if (changed.roster || changed.teams || changed.you) {
    for (const team of TEAMS) showRoster(teamPart(team, ".roster"), team, state, state.you);
  }
});
connection.on("pong/error", ({ error, message }) => {
  // A press can cross with Leave, here or in another tab. The page then shows that there is no seat.
  if (!connection.dismissal && error !== "NotRegistered") toast(message);
});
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
addEventListener("click", dropFocus);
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
    chat.type();
  }
});

mountSeat(connection, [upButton, downButton]);
mountTurnBar(connection);
if (document.body.dataset.role === "owner") {
  const [owner, replays] = await Promise.all([
    import("../widgets/owner-controls.js"),
    import("../widgets/replay-links.js"),
  ]);
  owner.mountOwner(connection);
  replays.mountReplayLinks(connection);
}
connection.start();

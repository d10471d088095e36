// The play page: a full view on a laptop, a controller on a phone.

import { mountArena, teamPart } from "./arena.js";
import { mountChat } from "./chat.js";
import { TEAMS, TEAM_NAMES, byId, remembered, setText, toast } from "./dom.js";
import { isTyping, watchInput } from "./input.js";
import { Link } from "./link.js";
import { showRoster } from "./roster.js";

const link = new Link();
const court = mountArena(link);
const watchingKey = `watching ${link.gameId}`;
let watching = remembered("sessionStorage", watchingKey) === "true";
let pressed = 0;
let held = null; // What the node was last told to hold, under live rules.

const myTeam = () => link.state.you?.team ?? null;

function takeSeat() {
  const leaving = link.state.party?.movedTo && link.state.you.role !== "owner";
  if (link.online && link.state.game && !watching && !myTeam() && !leaving) link.command("pong/join");
}

function hold() {
  const move = document.hidden ? "away" : pressed;
  if (!link.online || !myTeam() || !link.state.game.live || move === held) return;
  held = move;
  if (move === "away") link.command("pong/away");
  else link.command("pong/vote", { move });
}

function press(move) {
  pressed = move;
  court.mark(myTeam(), move);
  if (!myTeam()) return;
  if (link.state.game.live) hold();
  else if (move && link.online) link.command("pong/vote", { move });
}

function showSeat() {
  const { team, idle } = link.state.you;
  document.body.dataset.team = team ?? "";
  for (const side of TEAMS) teamPart(side, ".gauge").parentElement.classList.toggle("mine", side === team);
  court.mark(team, pressed);
  setText(byId("seat"), team ? "Leave" : "Join");
  byId("seat").classList.toggle("primary", !team);
  byId("up").disabled = byId("down").disabled = !team;
  const place = team && `You are ${TEAM_NAMES[team]}, on the ${team === "L" ? "left" : "right"}`;
  setText(byId("seat-title"), place ?? "You are watching");
  const how = link.state.game?.live ? "Hold to move." : "Each press is one vote.";
  const advice = idle ? "You went idle. Press up or down to come back." : `${how} Tap the court to say “aim here”.`;
  setText(byId("seat-advice"), team ? advice : "Press Join to take a seat.");
}

link.on("connection", () => {
  if (!link.online) held = null;
});
link.on("change", (changed) => {
  if (changed.you || changed.game) showSeat();
  if (!link.state.game) return;
  // A new connection brings every block. A join that timed out while the node caught up is tried again.
  if (changed.game || changed.status) takeSeat();
  if (changed.you) {
    if (!myTeam()) held = null;
    hold();
  }
  if (changed.roster || changed.teams || changed.you) {
    for (const team of TEAMS) showRoster(teamPart(team, ".roster"), team, link.state);
  }
});
link.on("pong/error", ({ message }) => link.farewell || toast(message));
link.on("pong/point", ({ team }) => team === myTeam() && navigator.userActivation?.hasBeenActive && navigator.vibrate?.(60));

watchInput(new Map([[byId("up"), -1], [byId("down"), 1]]), press);
document.addEventListener("visibilitychange", hold);
byId("seat").addEventListener("click", () => {
  watching = Boolean(myTeam());
  remembered("sessionStorage", watchingKey, watching);
  link.command(watching ? "pong/leave" : "pong/join");
});
court.canvas.addEventListener("click", ({ clientY }) => myTeam() && link.tell("pong/hint", { y: court.boardY(clientY) }));
addEventListener("keydown", (event) => {
  if (isTyping(event) || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const fifth = /^Digit([1-5])$/.exec(event.code)?.[1];
  if (fifth && myTeam()) link.tell("pong/hint", { y: ((fifth - 0.5) / 5) * link.state.game.height });
  if (event.code === "KeyM") byId("mute").click();
  if (event.code === "KeyT") {
    event.preventDefault();
    byId("chat-text").focus();
  }
});

mountChat(link);
if (document.body.dataset.role === "owner") {
  const [owner, replays] = await Promise.all([import("./owner.js"), import("./replay-links.js")]);
  owner.mountOwner(link);
  replays.mountReplayLinks(link);
}
link.start();

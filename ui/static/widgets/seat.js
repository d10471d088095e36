// The viewer's seat: taking it, leaving it, changing sides, and the words that say where they are.

import { byId, once, setText, TEAM_NAMES, TEAMS, toast } from "./dom.js";
import { teamPart } from "./game-view.js";

/** @import { Team, You } from "../client/api.js" */
/** @import { Connection } from "../client/connection.js" */

/** @param {Team} team */
const placeOf = (team) => `${TEAM_NAMES[team]}, on the ${team === "L" ? "left" : "right"}`;

/**
 * @param {Connection} connection
 * @param {You} you
 * @returns {[title: string, advice: string]}
 */
function wordsFor({ dismissal, state: { game } }, { team, idle, switching }) {
  if (dismissal) return ["You are out of the game", ""];
  if (!team) return ["You are watching", game ? "Press Join to take a seat." : ""];
  const title = `You are ${placeOf(team)}`;
  if (idle) return [title, "You went idle. Press up or down."];
  if (switching) return [title, "You change sides at a serve, once your team is not behind."];
  return [
    title,
    `${game?.live ? "Hold to move." : "Each press is one vote."} Tap the court to say “aim here”.`,
  ];
}

/** The lobby's Play asks for a seat with `?join`, which must not outlast this visit. */
function cameToJoin() {
  const url = new URL(location.href);
  if (!url.searchParams.has("join")) return false;
  url.searchParams.delete("join");
  history.replaceState(null, "", url);
  return true;
}

/**
 * @param {Connection} connection
 * @param {HTMLButtonElement[]} pads
 */
export function mountSeat(connection, pads) {
  const [seatButton, switchButton] = [byId("seat", HTMLButtonElement), byId("switch")];
  let joinAnyway = cameToJoin();
  /** @type {You | null} */
  let before = null;

  function show() {
    const { you, game, party } = connection.state;
    if (!you) return;
    const team = connection.dismissal ? null : you.team;
    document.body.dataset.team = team ?? "";
    for (const side of TEAMS) teamPart(side, ".gauge").parentElement?.classList.toggle("mine", side === team);
    for (const pad of pads) pad.disabled = !team;
    setText(seatButton, team ? "Leave" : "Join");
    seatButton.classList.toggle("primary", !team);
    seatButton.disabled = !game || Boolean(connection.dismissal);
    switchButton.hidden = !team || party.oneSide;
    setText(switchButton, you.switching ? "Stay here" : "Change sides");
    if (team && switchButton.previousElementSibling !== teamPart(team, ".gauge"))
      teamPart(team, ".gauge").after(switchButton);
    const [title, advice] = wordsFor(connection, you);
    setText(byId("seat-title"), title);
    setText(byId("seat-advice"), advice);
    byId("seat-advice").classList.toggle("urgent", Boolean(team) && (you.idle || you.switching));
  }

  /** @param {You} you */
  function tellOfMove({ team }) {
    if (!(team && before?.team) || team === before.team) return;
    toast(`${before.switching ? "You are now" : "To even the teams, you now play for"} ${placeOf(team)}.`);
    if (navigator.userActivation?.hasBeenActive) navigator.vibrate?.([80, 60, 80]);
  }

  connection.on("connection", show);
  connection.on("change", (changed, { you, game, party }) => {
    if (!you) return;
    if (changed.you || changed.game) show();
    if (changed.you) tellOfMove(you);
    before = you;
    if (you.team) joinAnyway = false;
    const passingThrough = party.movedTo && you.role !== "owner";
    const wantsSeat = game && !you.team && (joinAnyway || !you.sittingOut) && !passingThrough;
    // A new connection brings every block. A join that timed out while the node caught up is tried again.
    if (wantsSeat && (changed.game || changed.status)) connection.sendLocking("pong/join");
  });
  seatButton.addEventListener(
    "click",
    once(async () => connection.sendLocking(connection.state.you?.team ? "pong/leave" : "pong/join")),
  );
  switchButton.addEventListener(
    "click",
    once(async () =>
      connection.sendLocking("pong/switch", { cancel: Boolean(connection.state.you?.switching) }),
    ),
  );
}

// What the play page and the projector share: court, score, gauges, banner, status and sound.

import { Court } from "./court.js";
import { byId, byTeam, counted, element, find, setText, TEAM_NAMES, TEAMS, toast } from "./dom.js";
import { showLook } from "./look.js";
import { Gauge, Scoreboard } from "./panels.js";
import { Sound } from "./sound.js";

/** @import { Diff, GameBlocks, Team } from "../client/api.js" */
/** @import { Connection } from "../client/connection.js" */

const STATUS_WORDS = {
  alone: ["Alone", "no other node is connected"],
  "not-saving": ["Not saving", "the disk is full"],
  "catching-up": ["Catching up", "fetching the game"],
  live: ["Live", "in step with the other nodes"],
  offline: ["Offline", "reconnecting"],
};

/**
 * @param {Team} team
 * @param {string} selector
 */
export const teamPart = (team, selector) => find(document, `.team[data-team="${team}"] ${selector}`);

/**
 * The words over the court, most urgent first, or null while the ball is in play.
 * @param {Connection} connection
 * @param {Team | null} scorer
 * @returns {{ title: string | number, detail?: string, team?: Team, count?: boolean, aside?: boolean } | null}
 */
function bannerFor(connection, scorer) {
  const { game, score, serve, party, teams, roster, you } = connection.state;
  if (connection.dismissal) return { title: "Disconnected", detail: connection.dismissal };
  if (!connection.online)
    return party
      ? { title: "Offline", detail: you?.team ? "Reconnecting. Your seat is kept." : "Reconnecting." }
      : { title: "Connecting" };
  if (!game)
    return { title: "Looking for the game", detail: "Nobody in the invite has answered yet. Still trying." };
  if (party.roomOnly) {
    const title = party.phase === "held" ? "Get ready" : "Paused";
    return { title, detail: "The host has stopped this room. Any others play on." };
  }
  if (party.phase === "held")
    return { title: "Practice", detail: "No points until the host starts", aside: true };
  if (party.phase === "paused") return { title: "Paused", detail: "The host has paused the game." };
  if (party.phase === "starting") return { title: party.startsIn, count: true };
  if (party.phase === "result" && score.winner)
    return { title: `${TEAM_NAMES[score.winner]} wins!`, team: score.winner };
  const next = `in ${Math.ceil(serve.inMs / 1000)}`;
  if (score.winner) {
    return { title: `${TEAM_NAMES[score.winner]} wins!`, detail: `Next match ${next}`, team: score.winner };
  }
  if (serve.inMs && scorer)
    return { title: `${TEAM_NAMES[scorer]} scores`, detail: `Serve ${next}`, team: scorer };
  if (serve.inMs) return { title: Math.ceil(serve.inMs / 1000), count: true };
  // The bot on an empty side plays only while somebody else does.
  const fillers = [...roster.L, ...roster.R].filter(({ kind, idle }) => kind === "filler" && !idle).length;
  if (teams.L.players + teams.R.players > fillers) return null;
  if (you?.idle) return { title: "Still there?", detail: "Press up or down to play on." };
  return { title: "Waiting for players", detail: "The ball moves while someone plays." };
}

/** @param {Connection} connection */
export function mountGameView(connection) {
  const court = new Court(byId("arena"));
  const scoreboard = new Scoreboard(byId("scoreboard"));
  const gauges = byTeam((team) => new Gauge(teamPart(team, ".gauge")));
  const sound = new Sound(byId("mute"));
  /** @type {Team | null} */
  let scorer = null;
  let wasHere = false;

  function showBanner() {
    const words = bannerFor(connection, scorer);
    const banner = byId("banner");
    banner.hidden = !words;
    if (!words) return;
    if (words.count && find(banner, "b").textContent !== String(words.title)) sound.play("count");
    banner.classList.toggle("count", Boolean(words.count));
    banner.classList.toggle("aside", Boolean(words.aside));
    banner.dataset.team = words.team ?? "";
    setText(find(banner, "b"), words.title);
    setText(find(banner, "span"), words.detail ?? "");
  }

  function showStatus() {
    const { game, party, status, you } = connection.state;
    /** @type {keyof typeof STATUS_WORDS} */
    let kind = connection.online && status ? status.link : "offline";
    // A guest in a full room is not alone, whatever other nodes the host can reach.
    if (kind === "alone" && game && party.url && you?.role !== "owner") kind = "live";
    const [word, detail] = STATUS_WORDS[kind];
    byId("status").dataset.link = kind;
    byId("status").title = detail;
    byId("status").replaceChildren(
      word,
      element("span", { class: "detail" }, kind === status?.link ? `· ${detail}` : ""),
    );
    byId("notice").hidden = !status?.notice;
    setText(byId("notice"), status?.notice ?? "");
  }

  connection.on("change", (changed, state) => {
    if (changed.status) showStatus();
    if (state.party.phase !== "playing") scorer = null;
    if (state.game) showGame(changed, state);
    showBanner();
    // The owner alone may come back to a game that the room has left.
    const to = state.you?.role !== "owner" || wasHere ? changed.party?.movedTo : null;
    wasHere = !state.party.movedTo;
    if (to) follow(to);
  });

  /**
   * A projector must not load another page, since only a click could put that back in full screen.
   * @param {string} game
   */
  function follow(game) {
    const address = location.href.replace(connection.gameId, game);
    if (!connection.screen) return location.replace(address);
    history.replaceState(null, "", address);
    connection.moveTo(game);
  }

  /**
   * @param {Diff} changed
   * @param {GameBlocks} state
   */
  function showGame(changed, state) {
    if (changed.game) showLook(changed.game);
    court.show(changed);
    if (changed.game) {
      setText(byId("game-name"), state.game.name);
      document.title = `${state.game.name} · Panoptipong`;
    }
    if ("clock" in changed || changed.score) scoreboard.showClock(state.score.winner ? null : state.clock);
    if (changed.score || changed.game) {
      const { L, R, winner } = state.score;
      scoreboard.show(state);
      setText(
        byId("announcer"),
        `${winner ? `${TEAM_NAMES[winner]} wins. ` : ""}${TEAM_NAMES.L} ${L}, ${TEAM_NAMES.R} ${R}.`,
      );
    }
    for (const team of TEAMS) {
      if (changed.gauges) gauges[team].show(state.gauges[team]);
      if (changed.teams) setText(teamPart(team, ".count"), counted(state.teams[team].players, "player"));
    }
  }

  connection.on("connection", () => {
    showStatus();
    showBanner();
  });
  connection.on("pong/hit", ({ team }, missed) => {
    if (missed) return;
    court.hit(team);
    sound.play(`hit${team}`);
  });
  connection.on("pong/point", ({ team, winner }) => {
    scorer = team;
    court.point(team);
    sound.play(winner ? "win" : "point");
    showBanner();
  });
  connection.on("pong/rollback", ({ what }, missed) => {
    if (what !== "point" || missed) return;
    scorer = null;
    toast("A late vote took that point back.");
  });
  connection.on("pong/join", (_, missed) => missed || sound.play("join"));
  connection.on("pong/hint", ({ team, y }, missed) => missed || court.hint(team, y));
  return court;
}

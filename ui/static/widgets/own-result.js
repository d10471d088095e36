// A player's own figures for a match, and the card that shows them with the result. The page counts them
// itself, since a node signs only each team's tally.

import { byId, counted, percent, remembered, setText, TEAM_NAMES, TEAMS } from "./dom.js";

/** @import { Ball, Game, GameBlocks, Move, Team } from "../client/api.js" */
/** @import { Connection } from "../client/connection.js" */

const KEY = "own figures";
const noFigures = () => ({ match: "", presses: 0, judged: 0, right: 0 });
/** @param {GameBlocks} state */
const matchOf = ({ game, score }) => `${game.id} ${score.match}`;

/**
 * Where the ball will reach a team's edge, or null if it is heading away.
 * @param {Game} game
 * @param {Ball} ball
 * @param {Team} team
 */
function landing({ width, height }, { x, y, vx, vy }, team) {
  if (team === "L" ? vx >= 0 : vx <= 0) return null;
  const unfolded = Math.abs(y + (vy * ((team === "L" ? 0 : width) - x)) / vx) % (2 * height);
  return Math.min(unfolded, 2 * height - unfolded);
}

export class OwnResult {
  #figures = noFigures();
  /** @type {Ball} */
  #ball = { x: 0, y: 0, vx: 0, vy: 0 };
  /**
   * A key that is down, and has not yet had the ball come its way.
   * @type {Move}
   */
  #unjudged = 0;

  /** @param {Connection} connection */
  constructor(connection) {
    this.connection = connection;
    Object.assign(this.#figures, JSON.parse(remembered(KEY) ?? "{}"));
    connection.on("change", (changed, state) => {
      if (!state.game) return;
      if (changed.ball) this.#follow(state);
      if (changed.party || changed.score || changed.you || "result" in changed) this.#show(state);
    });
  }

  /** @param {Move} move */
  press(move) {
    const { state } = this.connection;
    this.#unjudged = 0;
    if (!move || !state.game || !state.you?.team || state.party.phase !== "playing") return;
    if (this.#figures.match !== matchOf(state)) this.#figures = { ...noFigures(), match: matchOf(state) };
    this.#figures.presses++;
    this.#unjudged = move;
    this.#judge(state);
    this.#save();
  }

  #save() {
    remembered(KEY, JSON.stringify(this.#figures));
  }

  /**
   * Under classic rules the node gives no velocity, so the ball's last step stands for it.
   * @param {GameBlocks} state
   */
  #follow(state) {
    const { game, ball } = state;
    const stepped = { ...ball, vx: ball.x - this.#ball.x, vy: ball.y - this.#ball.y };
    this.#ball = game.live ? ball : stepped;
    if (this.#unjudged && this.#judge(state)) this.#save();
  }

  /** @param {GameBlocks} state */
  #judge({ game, paddles }) {
    const { you, party } = this.connection.state;
    const target = you?.team && party?.phase === "playing" ? landing(game, this.#ball, you.team) : null;
    if (!you?.team || target === null) return false;
    this.#figures.judged++;
    this.#figures.right += Number(Math.sign(target - paddles[you.team]) === this.#unjudged);
    this.#unjudged = 0;
    return true;
  }

  /** @param {GameBlocks} state */
  #show(state) {
    const { score } = state;
    const { party, you, result } = this.connection.state;
    const winner = party?.phase === "result" ? score.winner : null;
    byId("own-result").hidden = !winner;
    document.body.classList.toggle("ended", Boolean(winner));
    if (!winner) return;
    const team = you?.team;
    const { presses, judged, right } = this.#figures.match === matchOf(state) ? this.#figures : noFigures();
    byId("own-result").dataset.team = winner;
    setText(byId("own-verdict"), team === winner ? "You won!" : `${TEAM_NAMES[winner]} wins`);
    for (const side of TEAMS) setText(byId(`own-score-${side}`), score[side]);
    byId("own-figures").hidden = !team;
    setText(byId("own-right"), percent(judged ? right / judged : null));
    setText(byId("own-presses"), presses.toLocaleString("en"));
    setText(byId("own-unity"), percent(team && result ? result.unity[team] : null));
    setText(byId("own-rally"), result ? `Longest rally: ${counted(result.longestRally, "return")}` : "");
  }
}

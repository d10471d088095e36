// The projector's result: the winner, the match's figures, and its best rally played over and over.

import { request } from "../client/request.js";
import { Court } from "./court.js";
import { byId, counted, percent, reporting, setText, TEAM_NAMES, TEAMS } from "./dom.js";

/** @import { BestRally, Result } from "../client/api.js" */
/** @import { Connection } from "../client/connection.js" */

const REST_MS = 1500;

class RallyLoop {
  /** @type {number | undefined} */
  #timer;

  /** @param {Court} court */
  constructor(court) {
    this.court = court;
  }

  stop() {
    clearTimeout(this.#timer);
  }

  /**
   * @param {BestRally} rally
   * @param {number} startedAt
   */
  play(rally, index = 0, startedAt = performance.now()) {
    this.stop();
    const { at, place, hit } = rally.frames[index];
    const [x, y, L, R] = place;
    const next = rally.frames[index + 1];
    const [vx, vy] = [0, 1].map((axis) =>
      next ? ((next.place[axis] - place[axis]) * 1000) / (next.at - at) : 0,
    );
    this.court.show({ ball: { x, y, vx, vy }, paddles: { L, R } }, index === 0);
    if (hit) this.court.hit(hit);
    if (!next) this.court.point(rally.scorer);
    this.#timer = next
      ? setTimeout(() => this.play(rally, index + 1, startedAt), startedAt + next.at - performance.now())
      : setTimeout(() => this.play(rally), REST_MS);
  }
}

/** @param {Result | null} result */
function showFigures(result) {
  setText(byId("longest-rally"), result ? counted(result.longestRally, "return") : "–");
  for (const team of TEAMS) {
    const unity = result?.unity[team] ?? null;
    setText(byId(`unity-${team}`), percent(unity));
    byId(`unity-bar-${team}`).style.transform = `scaleX(${unity ?? 0})`;
  }
}

/** @param {Connection} connection */
export function mountResultScreen(connection) {
  const court = new Court(byId("best-rally"));
  const loop = new RallyLoop(court);

  /** @param {Result} result */
  async function replay(result) {
    /** @type {BestRally | null} */
    const rally = await request(`${connection.base}/best-rally`);
    if (rally?.frames.length && connection.state.result === result) loop.play(rally);
  }

  connection.on("change", (changed, state) => {
    if (changed.game) court.show({ game: changed.game });
    const winner = state.game && state.party.phase === "result" ? state.score.winner : null;
    document.body.classList.toggle("ended", Boolean(winner));
    if (winner && state.game) {
      byId("result").dataset.team = winner;
      byId("result").style.setProperty("--letters", String(`${TEAM_NAMES[winner]} wins!`.length));
      setText(byId("winner"), TEAM_NAMES[winner]);
      for (const team of TEAMS) setText(byId(`final-${team}`), state.score[team]);
    }
    if (changed.result === undefined) return;
    showFigures(changed.result);
    loop.stop();
    if (changed.result) reporting(replay)(changed.result);
  });
}

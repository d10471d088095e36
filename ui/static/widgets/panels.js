// The scoreboard and the gauge. Like the court, each fills the element it is given from state blocks.

import { byTeam, element, minutes, setText, TEAM_NAMES, TEAMS } from "./dom.js";

/** @import { Clock, Game, Score, Votes } from "../client/api.js" */

const MOST_PIPS = 15;
const URGENT_S = 10;
/** @type {(keyof Votes)[]} */
const VOTES = ["up", "stay", "down"];

export class Scoreboard {
  #sides = byTeam((team) => ({
    points: element("span", { class: "points", id: `score-${team}` }, "0"),
    pips: element("span", { class: "pips" }),
  }));
  #returns = element("b", {}, "0");
  #clock = element("b", { id: "time-left", hidden: "" });

  /** @param {HTMLElement} box */
  constructor(box) {
    const [left, right] = TEAMS.map((team) => {
      const { points, pips } = this.#sides[team];
      const title = element(
        "span",
        { class: "title" },
        element("b", { class: "clip", "data-team-name": team }, TEAM_NAMES[team]),
        pips,
      );
      return element("div", { class: "side", "data-team": team }, title, points);
    });
    const rally = element("div", { class: "rally" }, this.#returns, element("span", {}, "rally"));
    box.append(left, element("div", { class: "middle" }, this.#clock, rally), right);
  }

  /** @param {Clock | null} clock */
  showClock(clock) {
    this.#clock.hidden = !clock;
    if (!clock) return;
    const { secondsLeft } = clock;
    setText(this.#clock, secondsLeft ? minutes(secondsLeft * 1000) : "Last point");
    this.#clock.classList.toggle("urgent", secondsLeft <= URGENT_S);
    this.#clock.classList.toggle("up", !secondsLeft);
  }

  /** @param {{ game: Game, score: Pick<Score, "L" | "R" | "returns"> }} blocks */
  show({ game, score }) {
    setText(this.#returns, score.returns);
    for (const team of TEAMS) {
      const { points, pips } = this.#sides[team];
      setText(points, score[team]);
      const length = game.points <= MOST_PIPS ? game.points : 0;
      pips.replaceChildren(
        ...Array.from({ length }, (_, pip) => element("i", { class: pip < score[team] ? "won" : "" })),
      );
    }
  }
}

export class Gauge {
  #rows = VOTES.map((vote) => ({ vote, fill: element("i"), count: element("b", {}, "0") }));

  /** @param {HTMLElement} box */
  constructor(box) {
    this.box = box;
    for (const { vote, fill, count } of this.#rows) {
      const shape = element("span", { class: `shape ${vote}`, role: "img", "aria-label": vote });
      box.append(element("div", { class: vote }, shape, element("span", { class: "bar" }, fill), count));
    }
  }

  /** @param {Votes} votes */
  show(votes) {
    const total = votes.up + votes.stay + votes.down;
    this.box.classList.toggle("many", total > 9);
    for (const { vote, fill, count } of this.#rows) {
      fill.style.transform = `scaleX(${total ? votes[vote] / total : 0})`;
      setText(count, votes[vote].toLocaleString("en"));
    }
  }
}

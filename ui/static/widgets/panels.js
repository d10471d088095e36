// The scoreboard and the gauge. Like the court, each fills the element it is given from state blocks.

import { TEAMS, TEAM_NAMES, element, setText } from "./dom.js";

const MOST_PIPS = 15;
const VOTES = ["up", "stay", "down"];

export class Scoreboard {
  #sides = {};
  #returns = element("b", {}, "0");

  constructor(box) {
    const [left, right] = TEAMS.map((team) => {
      const points = element("span", { class: "points", id: `score-${team}` }, "0");
      const pips = element("span", { class: "pips" });
      this.#sides[team] = { points, pips };
      const title = element("span", { class: "title" }, element("b", {}, TEAM_NAMES[team]), pips);
      return element("div", { class: "side", "data-team": team }, title, points);
    });
    box.append(left, element("div", { class: "rally" }, this.#returns, element("span", {}, "rally")), right);
  }

  show({ game, score }) {
    setText(this.#returns, score.returns);
    for (const team of TEAMS) {
      const { points, pips } = this.#sides[team];
      setText(points, score[team]);
      const length = game.points <= MOST_PIPS ? game.points : 0;
      pips.replaceChildren(...Array.from({ length }, (_, pip) => element("i", { class: pip < score[team] ? "won" : "" })));
    }
  }
}

export class Gauge {
  #rows = {};

  constructor(box) {
    this.box = box;
    for (const vote of VOTES) {
      const [fill, count] = [element("i"), element("b", {}, "0")];
      const shape = element("span", { class: `shape ${vote}`, role: "img", "aria-label": vote });
      box.append(element("div", { class: vote }, shape, element("span", { class: "bar" }, fill), count));
      this.#rows[vote] = { fill, count };
    }
  }

  show(votes) {
    const total = votes.up + votes.stay + votes.down;
    this.box.classList.toggle("many", total > 9);
    for (const vote of VOTES) {
      this.#rows[vote].fill.style.transform = `scaleX(${total ? votes[vote] / total : 0})`;
      setText(this.#rows[vote].count, votes[vote].toLocaleString("en"));
    }
  }
}

// The standings and the past matches, of one game or of the whole network.

import { request } from "../client/request.js";
import { counted, element, once, TEAM_NAMES, TEAMS } from "./dom.js";

/** @import { FinishedMatch, Standing, Team } from "../client/api.js" */

const FIRST_PAGE = 8;
const NEXT_PAGE = 50;
const NAMES_SHOWN = 3;
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
/** @type {["played", "won", "lost", "left"]} */
const COLUMNS = ["played", "won", "lost", "left"];

/**
 * A node that seats only guests has no name.
 * @param {{ name: string, agentHash: string }} player
 */
const nameOf = ({ name, agentHash }) => element("bdi", {}, name || `Room ${agentHash.slice(0, 4)}`);

/**
 * @param {Standing[]} standings
 * @param {number} most
 */
function table(standings, most) {
  const named = new Map();
  for (const { name } of standings) named.set(name, (named.get(name) ?? 0) + 1);
  const titles = ["Player", ...COLUMNS].map((title) =>
    element("th", { scope: "col", class: "label soft" }, title),
  );
  const rows = standings.slice(0, most).map((row) => {
    const key =
      row.name && named.get(row.name) > 1
        ? [element("small", { class: "soft" }, ` ${row.agentHash.slice(0, 4)}`)]
        : [];
    const counts = COLUMNS.map((column) => element("td", {}, row[column].toLocaleString("en")));
    return element("tr", {}, element("th", { scope: "row", class: "clip" }, nameOf(row), ...key), ...counts);
  });
  const head = element("thead", {}, element("tr", {}, ...titles));
  return element(
    "table",
    { class: "standings", "aria-label": "Standings" },
    head,
    element("tbody", {}, ...rows),
  );
}

/**
 * @param {FinishedMatch} match
 * @param {Team} team
 */
function side(match, team) {
  const names = [...match.players, ...match.left]
    .filter((player) => player.teamID === team)
    .map((player) => {
      const others = player.seats > 1 ? ` +${(player.seats - 1).toLocaleString("en")}` : "";
      const seats = player.name ? others : `, ${counted(player.seats, "guest")}`;
      return [nameOf(player), seats, match.left.includes(player) ? " (left)" : ""];
    });
  const shown = names.slice(0, NAMES_SHOWN).flatMap((name, index) => [index ? ", " : "", ...name]);
  const more = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : "";
  const classes = `side${match.winner === team ? " won" : ""}`;
  return element(
    "span",
    { "data-team": team, class: classes },
    ...(names.length ? shown : [TEAM_NAMES[team]]),
    more,
  );
}

/**
 * @param {string} root
 * @param {FinishedMatch} match
 */
function matchRow(root, match) {
  const [left, right] = TEAMS.map((team) => side(match, team));
  const date = element("time", { datetime: new Date(match.ended).toISOString() }, DATE.format(match.ended));
  const href = `${root}game/${match.game}/replay?match=${match.id}`;
  return element(
    "div",
    { class: "match", "data-game": match.game },
    left,
    element("b", { class: "result" }, `${match.scoreL} : ${match.scoreR}`),
    right,
    element(
      "small",
      { class: "soft" },
      `Match ${match.match + 1}: `,
      date,
      match.ranked ? "" : " · not ranked",
    ),
    element("a", { class: "button", href, target: "_blank" }, "Watch"),
  );
}

export class Results {
  #pageSize = FIRST_PAGE;
  #shown = "";

  /**
   * @param {HTMLElement} container
   * @param {string} root
   * @param {string} [game] Without one, all the network's games.
   */
  constructor(container, root, game) {
    this.container = container;
    this.root = root;
    this.game = game;
  }

  /** Gives whether there is any finished match. */
  async refresh() {
    /** @type {[Standing[], FinishedMatch[]]} */
    const [standings, matches] = await Promise.all([this.#call("getStandings", {}), this.#matches()]);
    const state = JSON.stringify([standings, matches, this.#pageSize]);
    if (state !== this.#shown) this.#show(standings, matches);
    this.#shown = state;
    return matches.length > 0;
  }

  /** One more than is shown, if there is one. */
  async #matches() {
    /** @type {FinishedMatch[]} */
    const found = [];
    while (found.length <= this.#pageSize) {
      const limit = Math.min(this.#pageSize + 1 - found.length, 1000);
      /** @type {FinishedMatch[]} */
      const page = await this.#call("getMatches", { limit, before: found.at(-1)?.id });
      found.push(...page);
      if (page.length < limit) break;
    }
    return found;
  }

  /**
   * @template Answer
   * @param {string} name
   * @param {object} input
   * @returns {Promise<Answer>}
   */
  #call(name, input) {
    const query = this.game ? `?game=${this.game}` : "";
    return request(`${this.root}fn/voting/${name}${query}`, { ...input, all: !this.game });
  }

  /**
   * @param {Standing[]} standings
   * @param {FinishedMatch[]} matches
   */
  #show(standings, matches) {
    const most = this.#pageSize;
    /** @type {(text: string) => HTMLElement} */
    const note = (text) => element("p", { class: "soft" }, text);
    if (!matches.length) return this.container.replaceChildren(note("No match has finished yet."));
    const more = element("button", {}, "Show more");
    more.hidden = matches.length <= most && standings.length <= most;
    more.addEventListener(
      "click",
      once(() => {
        this.#pageSize += NEXT_PAGE;
        return this.refresh();
      }),
    );
    this.container.replaceChildren(
      element("h2", { class: "label soft" }, "Standings"),
      standings.length ? table(standings, most) : note("A match is ranked when nodes play on both sides."),
      standings.length > most ? note(`and ${counted(standings.length - most, "more player")}`) : "",
      element("h2", { class: "label soft" }, "Past matches"),
      ...matches.slice(0, most).map((match) => matchRow(this.root, match)),
      more,
    );
  }
}

// A team's list of players, each with an identicon.

import { element, keyMarker, penOf } from "./dom.js";

/** @import { GameBlocks, Player, PlayerKind, Team, You } from "../client/api.js" */

/**
 * A mirrored five-by-five pattern and a hue, both taken from a hash of the player's id.
 * @param {string} id
 */
function identicon(id) {
  let hash = 2166136261;
  for (const letter of id) hash = Math.imul(hash ^ (letter.codePointAt(0) ?? 0), 16777619) >>> 0;
  const canvas = element("canvas", { class: "identicon", width: 56, height: 56, "aria-hidden": "true" });
  const pen = penOf(canvas);
  pen.fillStyle = `hsl(${hash % 360} 80% 70%)`;
  for (let cell = 0; cell < 15; cell++) {
    if (cell !== 12 && !((hash >>> (cell + 12)) & 1)) continue;
    const [column, y] = [Math.floor(cell / 5), 8 + (cell % 5) * 8];
    pen.fillRect(8 + column * 8, y, 8, 8);
    pen.fillRect(40 - column * 8, y, 8, 8);
  }
  return canvas;
}

/**
 * @param {Omit<Player, "kind"> & { kind?: PlayerKind }} player
 * @param {boolean} mine
 */
function row({ id, name, kind, idle, key }, mine) {
  const tag = mine ? "you" : kind === "bot" || kind === "filler" ? "bot" : idle && !key ? "idle" : "";
  return element(
    "li",
    { class: `row ${mine ? "you" : ""} ${idle ? "idle" : ""}` },
    identicon(id),
    element("bdi", { class: "grow clip" }, name),
    ...keyMarker(key),
    element("span", { class: "tag" }, tag),
  );
}

/**
 * The node sends only a team's first few players, so the viewer is put on top whether among them or not.
 * @param {HTMLElement} list
 * @param {Team} team
 * @param {GameBlocks} blocks
 * @param {You} you
 */
export function showRoster(list, team, { roster, teams }, you) {
  const rows = roster[team].filter(({ id }) => id !== you.id).map((player) => row(player, false));
  if (you.team === team) rows.unshift(row(you, true));
  const more = teams[team].players + teams[team].idle - rows.length;
  if (more > 0) rows.push(element("li", { class: "soft" }, `and ${more.toLocaleString("en")} more`));
  list.replaceChildren(...rows);
}

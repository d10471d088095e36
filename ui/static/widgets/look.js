// Gives the page a game's team names and colours. Whatever colours were chosen, both can be read on the
// dark background and told apart.

import { setText, TEAM_COLOURS, TEAM_NAMES, TEAMS } from "./dom.js";

/** @import { ByTeam, Game } from "../client/api.js" */
/** @typedef {number[]} Rgb */

const PANEL = "#1b2240"; // The lightest thing that team-coloured text is written on.
const WHITE = [255, 255, 255];
const LEAST_CONTRAST = 4.5; // WCAG's level AA for text.
const LEAST_DISTANCE = 110; // In RGB; the standard blue and orange are 275 apart.
const STAND_INS = ["#ffa03c", "#3ec1ff"];
const LONG_NAME = 10;
const PROPERTIES = { L: "--left", R: "--right" };

/** @param {string} hex */
const rgbOf = (hex) => [1, 3, 5].map((at) => Number.parseInt(hex.slice(at, at + 2), 16));
/** @param {Rgb} rgb */
const hexOf = (rgb) => `#${rgb.map((part) => Math.round(part).toString(16).padStart(2, "0")).join("")}`;
/** @type {(rgb: Rgb, share: number) => Rgb} */
const whiter = (rgb, share) => rgb.map((part) => part + (255 - part) * share);
/** @type {(one: Rgb, other: Rgb) => number} */
const distance = (one, other) => Math.hypot(...one.map((part, index) => part - other[index]));

/** @param {Rgb} rgb */
function luminance(rgb) {
  const [red, green, blue] = rgb
    .map((part) => part / 255)
    .map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4));
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

/**
 * A dark colour is first made brighter, which keeps it vivid, and only then paler.
 * @param {string} hex
 */
function readable(hex) {
  const least = LEAST_CONTRAST * (luminance(rgbOf(PANEL)) + 0.05) - 0.05;
  let rgb = rgbOf(hex);
  while (luminance(rgb.map(Math.floor)) < least) {
    const strongest = Math.max(...rgb);
    rgb = strongest > 16 && strongest < 242 ? rgb.map((part) => part * 1.05) : whiter(rgb, 0.04);
  }
  return rgb;
}

/**
 * @param {ByTeam<string>} chosen
 * @returns {ByTeam<string>}
 */
function legible(chosen) {
  const [left, right] = [readable(chosen.L), readable(chosen.R)];
  const choices = [right, whiter(right, 0.35), whiter(right, 0.6), ...STAND_INS.map(rgbOf)];
  const apart = choices.find((choice) => distance(left, choice) >= LEAST_DISTANCE) ?? WHITE;
  return { L: hexOf(left), R: hexOf(apart) };
}

/**
 * Gives the team-coloured text within an element its game's colours.
 * @param {HTMLElement} part
 * @param {ByTeam<string>} chosen
 */
export function colourTeams(part, chosen) {
  const colours = legible(chosen);
  for (const team of TEAMS) part.style.setProperty(PROPERTIES[team], colours[team]);
}

/**
 * Call it before drawing anything of the game.
 * @param {Game} game
 */
export function showLook({ teamNames, teamColours }) {
  Object.assign(TEAM_NAMES, teamNames);
  Object.assign(TEAM_COLOURS, legible(teamColours));
  const { style } = document.documentElement;
  for (const team of TEAMS) {
    const colour = TEAM_COLOURS[team];
    style.setProperty(PROPERTIES[team], colour);
    style.setProperty(`${PROPERTIES[team]}-pale`, hexOf(whiter(rgbOf(colour), 0.72)));
    style.setProperty(`${PROPERTIES[team]}-glow`, `${colour}2b`);
    for (const label of document.querySelectorAll(`[data-team-name="${team}"]`)) {
      setText(label, teamNames[team]);
      label.classList.toggle("long", teamNames[team].length > LONG_NAME);
    }
  }
}

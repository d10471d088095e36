// Draws the inspector's rallies from left to right: the game's own line on top, and each branch in a row below.

import { counted } from "./dom.js";

/** @import { Rally, Team } from "../client/api.js" */

/** @typedef {{ column: number, row: number, x: number, y: number }} Place */

const [WIDTH, HEIGHT, STEP_X, STEP_Y, MARGIN] = [92, 64, 112, 76, 2];

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/**
 * Each rally's place, and its parent's. They come oldest first, so parents are placed first.
 * @param {Rally[]} rallies
 */
function layOut(rallies) {
  /** @type {Map<string | null, Place>} */
  const places = new Map();
  const taken = new Set();
  const placed = rallies.map((rally) => {
    const { id, parent, state } = rally;
    const from = places.get(parent);
    const column = from ? from.column + 1 : 0;
    let row = state === "abandoned" ? Math.max(from?.row ?? 1, 1) : 0;
    while (taken.has(`${column} ${row}`)) row++;
    taken.add(`${column} ${row}`);
    const place = { column, row, x: MARGIN + column * STEP_X, y: MARGIN + row * STEP_Y };
    places.set(id, place);
    return { rally, place };
  });
  return placed.map(({ rally, place }) => ({ rally, place, from: places.get(rally.parent) }));
}

/**
 * @param {Place} from
 * @param {Place} to
 */
function branch(from, to) {
  const [left, right] = [from.x + WIDTH, to.x];
  const middle = (left + right) / 2;
  const [start, end] = [from.y + HEIGHT / 2, to.y + HEIGHT / 2];
  return shape("path", { d: `M${left} ${start}C${middle} ${start} ${middle} ${end} ${right} ${end}` });
}

/**
 * @param {Rally} rally
 * @param {Place} place
 * @param {Place | undefined} from
 */
function box(rally, place, from) {
  /** @type {(down: number, style: string, ...text: (Node | string)[]) => SVGElement} */
  const line = (down, style, ...text) =>
    shape("text", { x: place.x + WIDTH / 2, y: place.y + down, class: style }, ...text);
  /** @param {Team} team */
  const score = (team) => shape("tspan", { "data-team": team }, String(rally[`score${team}`]));
  const forks = rally.forks ? counted(rally.forks, "fork") : `match ${rally.match + 1}`;
  return shape(
    "g",
    { class: rally.state },
    shape(
      "title",
      {},
      `Rally ${rally.id}: ${rally.state}, lately attested by ${counted(rally.attesters, "node")}`,
    ),
    ...(from ? [branch(from, place)] : []),
    shape("rect", { x: place.x, y: place.y, width: WIDTH, height: HEIGHT, rx: 10 }),
    line(23, "score", score("L"), " : ", score("R")),
    line(40, "", counted(rally.returns, "return")),
    rally.standing ? line(55, "standing", `${counted(rally.standing, "node")} here`) : line(55, "", forks),
  );
}

/** @param {Rally[]} rallies */
export function rallyTree(rallies) {
  const placed = layOut(rallies);
  /** @param {"x" | "y"} axis */
  const far = (axis) => Math.max(0, ...placed.map(({ place }) => place[axis])) + MARGIN;
  const boxes = placed.map(({ rally, place, from }) => box(rally, place, from));
  return shape("svg", { width: far("x") + WIDTH, height: far("y") + HEIGHT }, ...boxes);
}

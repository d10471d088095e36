// Draws the inspector's rallies from left to right: the game's own line on top, and each branch in a row below.

import { counted } from "./dom.js";

const [WIDTH, HEIGHT, STEP_X, STEP_Y, MARGIN] = [92, 64, 112, 76, 2];

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** Each rally's column and row, by id. They come oldest first, so a parent is placed before its children. */
function layOut(rallies) {
  const [places, taken] = [new Map(), new Set()];
  for (const { id, parent, state } of rallies) {
    const from = places.get(parent);
    const column = from ? from.column + 1 : 0;
    let row = state === "abandoned" ? Math.max(from?.row ?? 1, 1) : 0;
    while (taken.has(`${column} ${row}`)) row++;
    taken.add(`${column} ${row}`);
    places.set(id, { column, row, x: MARGIN + column * STEP_X, y: MARGIN + row * STEP_Y });
  }
  return places;
}

function branch(from, to) {
  const [left, right] = [from.x + WIDTH, to.x];
  const middle = (left + right) / 2;
  const [start, end] = [from.y + HEIGHT / 2, to.y + HEIGHT / 2];
  return shape("path", { d: `M${left} ${start}C${middle} ${start} ${middle} ${end} ${right} ${end}` });
}

function box(rally, place, from) {
  const line = (down, style, ...text) => shape("text", { x: place.x + WIDTH / 2, y: place.y + down, class: style }, ...text);
  const score = (team) => shape("tspan", { "data-team": team }, rally[`score${team}`]);
  const forks = rally.forks ? counted(rally.forks, "fork") : `match ${rally.match + 1}`;
  return shape(
    "g",
    { class: rally.state },
    shape("title", {}, `Rally ${rally.id}: ${rally.state}, lately attested by ${counted(rally.attesters, "node")}`),
    ...(from ? [branch(from, place)] : []),
    shape("rect", { x: place.x, y: place.y, width: WIDTH, height: HEIGHT, rx: 10 }),
    line(23, "score", score("L"), " : ", score("R")),
    line(40, "", counted(rally.returns, "return")),
    rally.standing ? line(55, "standing", `${counted(rally.standing, "node")} here`) : line(55, "", forks),
  );
}

export function rallyTree(rallies) {
  const places = layOut(rallies);
  const far = (axis) => Math.max(0, ...[...places.values()].map((place) => place[axis])) + MARGIN;
  const boxes = rallies.map((rally) => box(rally, places.get(rally.id), places.get(rally.parent)));
  return shape("svg", { width: far("x") + WIDTH, height: far("y") + HEIGHT }, ...boxes);
}

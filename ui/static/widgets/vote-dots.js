// One dot for each of a team's players, showing a vote. Nodes exchange tallies and not each guest's
// vote, so the counts are exact but a dot belongs to nobody in particular.

import { penOf } from "./dom.js";

/** @import { Votes } from "../client/api.js" */

/** From top to bottom. */
const KINDS = /** @type {const} */ (["up", "stay", "silent", "down"]);
const SMALLEST_SHAPE_PX = 9; // Below this a triangle is only a blur, and a square is much cheaper.

export class VoteDots {
  #counts = { up: 0, stay: 0, silent: 0, down: 0 };
  #colours = { up: "", stay: "", silent: "", down: "" };
  #scheduled = false;

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
    this.recolour();
    new ResizeObserver(() => {
      canvas.width = canvas.clientWidth * devicePixelRatio;
      canvas.height = canvas.clientHeight * devicePixelRatio;
      this.#draw();
    }).observe(canvas);
  }

  /** Call it when the team's colour has changed. */
  recolour() {
    /** @param {string} name */
    const colour = (name) => getComputedStyle(this.canvas).getPropertyValue(name);
    this.#colours = {
      up: colour("--pale"),
      stay: "#66739f",
      silent: colour("--line"),
      down: colour("--team"),
    };
    this.#draw();
  }

  /**
   * @param {number} players
   * @param {Votes} votes
   */
  show(players, { up, stay, down }) {
    const counts = { up, stay, silent: Math.max(0, players - up - stay - down), down };
    if (KINDS.every((vote) => counts[vote] === this.#counts[vote])) return;
    this.#counts = counts;
    if (!this.#scheduled) requestAnimationFrame(() => this.#draw());
    this.#scheduled = true;
  }

  /** Those who press up fill the rows from the top, and those who press down end at the bottom. */
  #draw() {
    this.#scheduled = false;
    const { width, height } = this.canvas;
    const pen = penOf(this.canvas);
    pen.clearRect(0, 0, width, height);
    const total = Object.values(this.#counts).reduce((sum, count) => sum + count);
    if (!total || !width || !height) return;
    let cell = Math.max(1, Math.floor(Math.min(height / 2.5, Math.sqrt((width * height) / total))));
    while (cell > 1 && Math.floor(width / cell) * Math.floor(height / cell) < total) cell--;
    const columns = Math.min(total, Math.floor(width / cell));
    const left = Math.round((width - columns * cell) / 2);
    const top = Math.round((height - Math.ceil(total / columns) * cell) / 2);
    let place = 0;
    for (const vote of KINDS) {
      pen.fillStyle = this.#colours[vote];
      for (const end = place + this.#counts[vote]; place < end; place++) {
        drawDot(pen, vote, left + (place % columns) * cell, top + Math.floor(place / columns) * cell, cell);
      }
    }
  }
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {(typeof KINDS)[number]} vote
 * @param {number} x
 * @param {number} y
 * @param {number} cell
 */
function drawDot(pen, vote, x, y, cell) {
  if (cell < SMALLEST_SHAPE_PX) {
    const side = Math.max(1, cell - Math.ceil(cell / 5));
    return pen.fillRect(x, y, side, side);
  }
  const [middleX, middleY, radius] = [x + cell / 2, y + cell / 2, cell * 0.4];
  const lean = { up: -0.85, stay: 0, silent: 0, down: 0.85 }[vote];
  pen.beginPath();
  if (lean) {
    pen.moveTo(middleX, middleY + lean * radius);
    pen.lineTo(middleX - radius, middleY - lean * radius);
    pen.lineTo(middleX + radius, middleY - lean * radius);
  } else {
    pen.arc(middleX, middleY, radius * 0.7, 0, 2 * Math.PI);
  }
  pen.fill();
}

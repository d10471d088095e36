// One match as the node serves it: an outline at once, and each leg's frames when they are needed.

import { request } from "./request.js";

/** @import { Leg, MatchOutline } from "./api.js" */

const LEGS_KEPT = 64;

/**
 * The index of the last of some rising values that is not above `value`, or 0.
 * @template Item
 * @param {Item[]} items
 * @param {number} value
 * @param {(item: Item) => number} read
 */
function lastUpTo(items, value, read) {
  let [low, high] = [0, items.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (read(items[middle]) <= value) low = middle;
    else high = middle;
  }
  return low;
}

export class MatchFrames {
  /** @type {Map<number, Leg>} */
  #legs = new Map();

  /**
   * @param {string} url
   * @param {number} turnMs
   */
  static async open(url, turnMs) {
    return new MatchFrames(url, turnMs, await request(url));
  }

  /**
   * @param {string} url
   * @param {number} turnMs
   * @param {MatchOutline} outline
   */
  constructor(url, turnMs, { bounds, points, whole }) {
    this.url = url;
    this.turnMs = turnMs;
    this.points = points;
    this.whole = whole;
    this.starts = bounds.slice(0, -1);
    this.length = bounds[bounds.length - 1];
  }

  /** @param {number} time */
  legAt(time) {
    return lastUpTo(this.starts, time, (start) => start);
  }

  /** @param {number} number */
  has(number) {
    return number >= this.starts.length || this.#legs.has(number);
  }

  /** @param {number} number */
  async load(number) {
    this.#legs.set(number, await request(`${this.url}/legs/${number}`));
    const [oldest] = this.#legs.keys();
    if (this.#legs.size > LEGS_KEPT) this.#legs.delete(oldest);
  }

  /**
   * What to draw at a time, or null until its leg is loaded. The court glides through each turn.
   * @param {number} time
   */
  at(time) {
    const leg = this.#legs.get(this.legAt(time));
    if (!leg) return null;
    const index = lastUpTo(leg.frames, time, (frame) => frame.at);
    const [from, to = from] = leg.frames.slice(index, index + 2);
    const span = Math.min(to.at - from.at, Math.max(this.turnMs, 32));
    const part = span ? Math.max(0, 1 - (to.at - time) / span) : 0;
    const [x, y, L, R] = from.place.map((value, axis) => value + (to.place[axis] - value) * part);
    const [vx, vy] = [0, 1].map((axis) => (part ? ((to.place[axis] - from.place[axis]) * 1000) / span : 0));
    const { gauges } = part ? to : from;
    return { score: leg.score, ball: { x, y, vx, vy }, paddles: { L, R }, gauges, waiting: !index && !part };
  }
}

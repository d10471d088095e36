// Smooths positions that arrive a few times a second. It knows no rules: it carries on in a straight
// line at the speed the node reported, and fades out the difference when the next report disagrees.

const LONGEST_GUESS_MS = 320;

export class SmoothedValue {
  /** @type {number | null} */
  #value = null;
  #perSecond = 0;
  #error = 0;
  #since = 0;
  #fadeMs = 50;

  /**
   * @param {number} value
   * @param {number} perSecond
   * @param {number} now
   */
  report(value, perSecond, now, jump = false) {
    this.#error = jump || this.#value === null ? 0 : this.at(now) - value;
    // Sparse reports need a longer fade, or the motion comes in steps.
    this.#fadeMs = Math.min(110, Math.max(40, (now - this.#since) * 0.5));
    this.#value = value;
    this.#perSecond = perSecond;
    this.#since = now;
  }

  /** @param {number} now */
  at(now) {
    const age = Math.max(0, now - this.#since);
    const travelled = (this.#perSecond * Math.min(age, LONGEST_GUESS_MS)) / 1000;
    return (this.#value ?? 0) + travelled + this.#error * Math.exp(-age / this.#fadeMs);
  }
}

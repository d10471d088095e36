// The client lock: one locking command is out at a time, until a frame brings a new action id.

/** @import { ClientFrame, Resume } from "./api.js" */

const PATIENCE_MS = 4000;
/** @type {Partial<Record<ClientFrame["event"], string>>} */
const SAME_KIND = { "pong/leave": "pong/join", "pong/away": "pong/vote" };
/** @param {Pick<ClientFrame, "event">} command */
const kindOf = ({ event }) => SAME_KIND[event] ?? event;

export class CommandLock {
  /** @type {ClientFrame | null} */
  #out = null;
  /** @type {ClientFrame | null} */
  #inDoubt = null;
  /** @type {Map<string, ClientFrame>} */
  #waiting = new Map();
  #open = false;
  /** @type {number | undefined} */
  #timer;
  #tab = Math.random().toString(36).slice(2, 8);
  #sent = 0;

  /**
   * `stuck` is called when a command gets no answer; it must lead to `shut` and then `reopen`.
   * @param {(frame: ClientFrame) => void} send
   * @param {() => void} stuck
   */
  constructor(send, stuck) {
    this.send = send;
    this.stuck = stuck;
  }

  /** The id of the command whose fate a lost connection left unknown. */
  get unanswered() {
    return this.#out?.id;
  }

  /**
   * Of the commands that arrive while the lock is held, the latest of each kind goes out on release.
   * @param {ClientFrame["event"]} event
   * @param {object} data
   */
  submit(event, data) {
    const kind = kindOf({ event });
    if (this.#inDoubt && kindOf(this.#inDoubt) === kind) this.#inDoubt = null;
    this.#waiting.delete(kind);
    this.#waiting.set(kind, { event, data, id: `${this.#tab}${++this.#sent}` });
    this.#next();
  }

  release() {
    clearTimeout(this.#timer);
    this.#out = null;
    this.#next();
  }

  shut() {
    clearTimeout(this.#timer);
    this.#open = false;
  }

  reopen() {
    this.#inDoubt = this.#out && !this.#waiting.has(kindOf(this.#out)) ? this.#out : null;
    this.#open = true;
    this.release();
  }

  /**
   * Sends the command that was out again, but only if the node says that it never arrived.
   * @param {Resume} answer
   */
  resume({ handled }) {
    if (this.#inDoubt && handled === false) this.submit(this.#inDoubt.event, this.#inDoubt.data);
    this.#inDoubt = null;
  }

  #next() {
    if (this.#out || !this.#open || !this.#waiting.size) return;
    [this.#out] = this.#waiting.values();
    this.#waiting.delete(kindOf(this.#out));
    this.#timer = setTimeout(this.stuck, PATIENCE_MS);
    this.send(this.#out);
  }
}

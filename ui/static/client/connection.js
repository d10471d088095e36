// The page's connection to its node: a WebSocket, or polling while no socket will open.
//
// `connection.on(name, listener)` takes the node's event names, and three more: "change", with the blocks
// that changed and the whole state, "connection", and "refused", with the id of an unlocked command.
// The node's events are also DOM events on `document`.

import { CommandLock } from "./command-lock.js";
import { expand } from "./compact.js";
import { Poller } from "./poller.js";

/** @import { ClientFrame, Diff, EmptyState, Events, LockingCommand, NodeFrame, State, UnlockedCommand } from "./api.js" */

/**
 * What each kind of listener is given. `missed` marks an event that happened while the page was offline.
 * @typedef {{ [Name in Exclude<keyof Events, "pong/diff">]: [data: Events[Name], missed: boolean] }
 *   & { change: [changed: Diff, state: State], connection: [], refused: [id: string] }} ListenerArguments
 */

const PING_AFTER_MS = 1500;
const SILENCE_MS = 4000;
const LONGEST_RETRY_MS = 4000;
const RETRY_WHILE_POLLING_MS = 20000;
const FINAL_ERRORS = ["TurnedAway", "Removed", "Forbidden", "Replaced"];

export class Connection {
  /** @type {State | EmptyState} */
  state = {};
  online = false;
  /**
   * Why the node sent this page away for good.
   * @type {string | null}
   */
  dismissal = null;
  /** @type {number | null} */
  seq = null;
  /** @type {{ [Name in keyof ListenerArguments]?: ((...details: ListenerArguments[Name]) => void)[] }} */
  #listeners = {};
  /** @type {WebSocket | null} */
  #socket = null;
  /** @type {Poller | null} */
  #poller = null;
  #heardAt = 0;
  #failures = 0;
  #missed = 0;
  #unlockedSent = 0;
  /** @type {number | undefined} */
  #retry;

  constructor({ screen = false } = {}) {
    this.gameId = document.body.dataset.game ?? "";
    this.base = `${document.body.dataset.root}game/${this.gameId}`;
    this.screen = screen;
    this.lock = new CommandLock(
      (frame) => this.#send(frame),
      () => this.#lost(),
    );
  }

  /**
   * @template {keyof ListenerArguments} Name
   * @param {Name} name
   * @param {(...details: ListenerArguments[Name]) => void} listener
   */
  on(name, listener) {
    this.#listeners[name] ??= [];
    this.#listeners[name].push(listener);
  }

  start() {
    this.#dial();
    setInterval(() => this.#watch(), 500);
    const hurry = () => document.hidden || this.online || this.#socket || this.#dial();
    addEventListener("online", hurry);
    document.addEventListener("visibilitychange", hurry);
  }

  /**
   * Leaves for another game without loading a page. The new game's first frame brings every block.
   * @param {string} gameId
   */
  moveTo(gameId) {
    this.base = this.base.replace(this.gameId, gameId);
    this.gameId = gameId;
    this.seq = null;
    this.#lost();
    this.#dial();
  }

  /** @param {LockingCommand} command */
  sendLocking(...[event, data]) {
    this.lock.submit(event, data ?? {});
  }

  /**
   * Returns the command's id, or null when there is no connection to send it on.
   * @param {UnlockedCommand} command
   */
  sendUnlocked(...[event, data]) {
    if (!this.online) return null;
    const id = String(++this.#unlockedSent);
    this.#send({ event, data: data ?? {}, id });
    return id;
  }

  /** @param {string} route */
  url(route) {
    const url = new URL(`${this.base}/${route}`, location.href);
    if (this.screen) url.searchParams.set("screen", "1");
    if (this.seq !== null) url.searchParams.set("seq", String(this.seq));
    if (!this.online && this.lock.unanswered) url.searchParams.set("sent", this.lock.unanswered);
    return url;
  }

  /** @param {NodeFrame} frame */
  receive({ event, data, aid, seq, id }) {
    this.#heardAt = performance.now();
    // Two overlapping polls can both bring an event.
    if (event !== "pong/state" && seq !== undefined && seq <= (this.seq ?? 0)) return;
    if (seq !== undefined) this.seq = seq;
    if (event === "pong/state" || event === "pong/diff") this.#merge(data);
    if (event === "pong/resume") {
      this.#missed = data.missed;
      this.lock.resume(data);
    }
    if (event === "pong/error" && FINAL_ERRORS.includes(data.error)) {
      this.dismissal = data.message;
      this.#lost();
    }
    if (event === "pong/error" && id) this.#emit("refused", id);
    if (aid !== undefined) this.lock.release();
    if (event === "pong/diff") return;
    this.#emit(event, data, seq !== undefined && event !== "pong/state" && this.#missed-- > 0);
    document.dispatchEvent(new CustomEvent(event, { detail: data }));
  }

  /** @param {Diff} blocks */
  #merge(blocks) {
    // The first frame brings every block.
    const state = /** @type {State} */ (Object.assign(this.state, blocks));
    const arrived = !this.online;
    this.online = true;
    if (arrived) this.lock.reopen();
    this.#emit("change", blocks, state);
    if (arrived) this.#emit("connection");
  }

  /**
   * @template {keyof ListenerArguments} Name
   * @param {Name} name
   * @param {ListenerArguments[Name]} details
   */
  #emit(name, ...details) {
    for (const listener of this.#listeners[name] ?? []) listener(...details);
  }

  /** @param {ClientFrame} frame */
  #send(frame) {
    if (this.#poller) this.#poller.send(frame);
    else this.#socket?.send(JSON.stringify(frame));
  }

  #dial() {
    clearTimeout(this.#retry);
    if (this.dismissal) return;
    const url = this.url("ws");
    url.searchParams.set("compact", "1");
    let socket;
    try {
      socket = new WebSocket(url.href.replace(/^http/, "ws"));
    } catch {
      return this.#socketFailed(); // Where other browsers close a socket that they forbid, Safari throws.
    }
    this.#socket = socket;
    this.#heardAt = performance.now();
    socket.binaryType = "arraybuffer";
    socket.onclose = () => this.#socketFailed();
    socket.onmessage = ({ data }) => {
      if (this.#poller) this.#stopPolling();
      this.#failures = 0;
      this.receive(typeof data === "string" ? JSON.parse(data) : expand(data, this.state));
    };
  }

  /** Scripts cannot see a socket's own pings, and a dead network closes nothing, so the page asks. */
  #watch() {
    if (!this.#socket || (this.#poller && this.online)) return;
    // A hidden page's timers are too slow to judge by, so the question waits until it is seen again.
    if (document.hidden) this.#heardAt = performance.now() - PING_AFTER_MS;
    const silence = performance.now() - this.#heardAt;
    if (silence > SILENCE_MS) this.#socketFailed();
    else if (silence > PING_AFTER_MS && !document.hidden) this.sendUnlocked("pong/ping");
  }

  #socketFailed() {
    if (this.#poller) return this.#redial();
    const neverOpened = !this.online;
    this.#lost();
    if (neverOpened && !this.dismissal) this.#poller = new Poller(this, () => this.#lost());
  }

  #stopPolling() {
    this.#poller?.stop();
    this.#poller = null;
    this.online = false;
    this.lock.shut();
    this.#emit("connection");
  }

  #lost() {
    this.#stopPolling();
    this.#redial();
  }

  /** The random part keeps a whole room from coming back in the same instant. */
  #redial() {
    if (this.#socket) {
      this.#socket.onclose = this.#socket.onmessage = null;
      this.#socket.close();
      this.#socket = null;
    }
    const wait = this.online
      ? RETRY_WHILE_POLLING_MS
      : Math.min(LONGEST_RETRY_MS, 250 * 2 ** this.#failures++);
    clearTimeout(this.#retry);
    this.#retry = setTimeout(() => this.#dial(), wait * (0.5 + Math.random() / 2));
  }
}

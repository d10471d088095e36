// Gets a Connection the same frames as a socket would, over plain HTTP.

import { changedBlocks } from "./compact.js";

/** @import { ClientFrame, NodeFrame } from "./api.js" */
/** @import { Connection } from "./connection.js" */

const TIMEOUT_MS = 4000;

export class Poller {
  #stopped = false;
  #etag = "";

  /**
   * @param {Connection} connection
   * @param {() => void} failed
   */
  constructor(connection, failed) {
    this.connection = connection;
    this.failed = () => this.#stopped || failed();
    this.#run().catch(this.failed);
  }

  stop() {
    this.#stopped = true;
  }

  /** @param {ClientFrame} frame */
  send(frame) {
    this.#frames("command", { method: "POST", body: JSON.stringify(frame) }).catch(this.failed);
  }

  async #run() {
    await this.#frames("resume", { method: "POST" });
    while (!this.#stopped) {
      const response = await this.#fetch("state", { headers: { "If-None-Match": this.#etag } });
      if (response.status === 200) {
        this.#etag = response.headers.get("ETag") ?? "";
        this.#deliver({
          event: "pong/diff",
          data: changedBlocks(this.connection.state, await response.json()),
        });
      }
      if (response.headers.has("Pong-Events")) await this.#frames("events");
      await new Promise((resolve) => setTimeout(resolve, Number(response.headers.get("Pong-Poll-Ms"))));
    }
  }

  /**
   * @param {string} route
   * @param {RequestInit} [options]
   */
  async #frames(route, options) {
    const response = await this.#fetch(route, options);
    for (const frame of await response.json()) this.#deliver(frame);
    if (route === "command") this.#etag = ""; // Its answer has changed the state that the tag stood for.
    // Events that this viewer may not see are skipped, and must not be asked for again.
    if (route === "events")
      this.connection.seq = Math.max(this.connection.seq ?? 0, Number(response.headers.get("Pong-Seq")));
  }

  /**
   * @param {string} route
   * @param {RequestInit} [options]
   */
  async #fetch(route, options) {
    const timeout = new AbortController(); // Safari 15 has no AbortSignal.timeout.
    setTimeout(() => timeout.abort(), TIMEOUT_MS);
    const response = await fetch(this.connection.url(route), {
      ...options,
      cache: "no-store",
      signal: timeout.signal,
    });
    if (response.status < 400) return response;
    this.#deliver({ event: "pong/error", data: await response.json() });
    throw new Error(`${route} answered ${response.status}`);
  }

  /** @param {NodeFrame} frame */
  #deliver(frame) {
    if (!this.#stopped) this.connection.receive(frame);
  }
}

// Under rules with single votes: a bar that fills once a turn, so that people see when their press will count.

import { byId, find } from "./dom.js";

/** @import { Pong } from "../client/api.js" */
/** @import { Connection } from "../client/connection.js" */

const SHORTEST_TURN_MS = 200; // Anything quicker would only flicker.

/** @param {Connection} connection */
export function mountTurnBar(connection) {
  const box = byId("turn");
  /** @type {Animation | undefined} */
  let filling;
  connection.on("change", ({ game }) => {
    if (!game) return;
    box.hidden = game.live || game.turnMs < SHORTEST_TURN_MS;
    if (!box.hidden) connection.sendUnlocked("pong/ping");
  });
  connection.on("pong/pong", (answer) => {
    const { nextTurnInMs } = /** @type {Pong} */ (answer);
    const { game } = connection.state;
    if (box.hidden || !game || nextTurnInMs === undefined) return;
    filling?.cancel();
    filling = find(box, "i").animate(
      { transform: ["scaleX(0)", "scaleX(1)"] },
      { duration: game.turnMs, iterations: Number.POSITIVE_INFINITY, delay: nextTurnInMs - game.turnMs },
    );
  });
}

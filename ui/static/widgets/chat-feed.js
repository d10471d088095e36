// The newest chat lines, which pass over the projector's court.

import { chatLine } from "./chat.js";
import { byId } from "./dom.js";

/** @import { Connection } from "../client/connection.js" */

const LINES = 2;
const SHOWN_MS = 5000;

/** @param {Connection} connection */
export function mountChatFeed(connection) {
  const feed = byId("feed");
  connection.on("pong/chat", (message, missed) => {
    if (missed) return;
    const line = chatLine(message, message.text);
    line.classList.add("clip");
    feed.append(line);
    if (feed.children.length > LINES) feed.children[0].remove();
    setTimeout(() => line.remove(), SHOWN_MS);
  });
  connection.on("pong/recap", () => feed.replaceChildren());
  connection.on("change", ({ party }) => {
    if (party && (!party.chat || party.hideNames || !party.showText)) feed.replaceChildren();
  });
}

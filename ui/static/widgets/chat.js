// The chat log and its form.

import { request } from "../client/request.js";
import { byId, element, setText, toast } from "./dom.js";

/** @import { ChatMessage, RecentChat } from "../client/api.js" */
/** @import { Connection } from "../client/connection.js" */

const MOST_LINES = 60;

/**
 * @param {Omit<ChatMessage, "text">} speaker
 * @param {string} text
 */
export const chatLine = ({ name, team }, text) =>
  element("li", { "data-team": team }, element("b", {}, element("bdi", {}, name)), element("bdi", {}, text));

/**
 * Gives `type`, which puts the cursor in the box, wherever the layout has put that.
 * @param {Connection} connection
 */
export function mountChat(connection) {
  const [log, input, toggle] = [byId("chat-log"), byId("chat-text", HTMLInputElement), byId("chat-toggle")];
  /** @type {string | null} */
  let shownAs = null;
  let loadedSeq = 0;
  let sent = { id: "", text: "" };
  let openedByKey = false;

  /** @param {boolean} open */
  function showOnSmallScreen(open) {
    document.body.classList.toggle("chatting", open);
    toggle.setAttribute("aria-expanded", String(open));
    setText(toggle, open ? "Back" : "Chat");
    log.scrollTop = log.scrollHeight;
    openedByKey = false;
  }

  function type() {
    if (input.disabled) return toast(input.placeholder);
    if (!input.offsetParent) {
      showOnSmallScreen(true);
      openedByKey = true;
    }
    input.focus();
  }

  /** Hands the arrow keys back to the paddle. */
  function stopTyping() {
    input.blur();
    if (openedByKey) showOnSmallScreen(false);
  }

  /** @param {Element} line */
  function add(line) {
    const following = log.scrollHeight - log.scrollTop - log.clientHeight < 30;
    log.append(line);
    while (log.children.length > MOST_LINES) log.children[0].remove();
    if (following) log.scrollTop = log.scrollHeight;
  }

  /** The node's recent lines go in front of whatever has arrived since it read them. */
  async function reload() {
    log.replaceChildren();
    /** @type {Promise<RecentChat>} */
    const answer = request(`${connection.base}/chat`);
    const recent = await answer.catch(() => ({ seq: 0, lines: [] }));
    loadedSeq = recent.seq;
    const newer = [...log.querySelectorAll("li")].filter(
      ({ dataset: { seq } }) => !seq || Number(seq) > loadedSeq,
    );
    log.replaceChildren();
    [...recent.lines.map((message) => chatLine(message, message.text)), ...newer].forEach(add);
  }

  connection.on("pong/chat", (message) => {
    if ((connection.seq ?? 0) <= loadedSeq) return;
    const line = chatLine(message, message.text);
    line.dataset.seq = String(connection.seq);
    add(line);
    if (!document.body.classList.contains("chatting")) setText(toggle, "Chat •");
  });
  connection.on("pong/tell", (message) => add(chatLine(message, message.text)));
  for (const [event, verb] of /** @type {const} */ ([
    ["pong/join", "joined"],
    ["pong/leave", "left"],
  ])) {
    connection.on(event, (player) => {
      if (player.kind === "filler") return;
      // Comings and goings share one line, so that they never push out what people wrote.
      log.querySelector(".arrival")?.remove();
      const line = chatLine(player, verb);
      line.classList.add("soft", "arrival");
      add(line);
    });
  }
  connection.on("change", ({ party }) => {
    if (!party || shownAs === `${party.chat} ${party.hideNames}`) return;
    shownAs = `${party.chat} ${party.hideNames}`;
    input.disabled = !party.chat;
    input.placeholder = party.chat ? "Say something to everyone" : "The host has switched chat off";
    reload();
  });

  byId("chat-form").addEventListener("submit", (event) => {
    event.preventDefault();
    if (!input.value.trim()) return stopTyping();
    const id = connection.sendUnlocked("pong/chat", { text: input.value });
    if (!id) return toast("You are offline. Send it again in a moment.");
    sent = { id, text: input.value };
    input.value = "";
    stopTyping();
  });
  connection.on("refused", (id) => {
    if (id !== sent.id || input.value) return;
    input.value = sent.text;
    type();
  });
  input.addEventListener("keydown", ({ key }) => key === "Escape" && stopTyping());
  toggle.addEventListener("click", () => showOnSmallScreen(!document.body.classList.contains("chatting")));
  return { type };
}

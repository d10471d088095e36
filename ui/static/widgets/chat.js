// The chat log and its form.

import { request } from "../client/request.js";
import { byId, element, keyMarker, setText, toast } from "./dom.js";

/** @import { ChatMessage, RecentChat } from "../client/api.js" */
/** @import { Connection } from "../client/connection.js" */

const MOST_LINES = 60;

/**
 * @param {Omit<ChatMessage, "text">} speaker
 * @param {string} text
 */
export const chatLine = ({ name, team, key }, text) =>
  element(
    "li",
    { "data-team": team, "data-by": `${key} ${name}` },
    element("b", {}, ...keyMarker(key), element("bdi", {}, name)),
    element("bdi", {}, text),
  );

/**
 * The oldest line of whoever has said most, so that a flood pushes out only itself.
 * @param {HTMLElement} log
 */
function mostSpare(log) {
  const lines = [...log.querySelectorAll("li")];
  const said = lines.map((line) => lines.filter(({ dataset }) => dataset.by === line.dataset.by).length);
  const most = Math.max(...said);
  return lines[most > MOST_LINES / 2 ? said.indexOf(most) : 0];
}

/**
 * @param {ChatMessage} message
 * @param {number} seq
 */
function spoken(message, seq) {
  const line = chatLine(message, message.text);
  line.dataset.seq = String(seq);
  return line;
}

/** @param {Element[]} lines */
const wordsOf = (lines) => lines.map((line) => line.textContent).join("\n");

/**
 * Gives `type`, which puts the cursor in the box, wherever the layout has put that.
 * @param {Connection} connection
 */
export function mountChat(connection) {
  const [log, input, toggle] = [byId("chat-log"), byId("chat-text", HTMLInputElement), byId("chat-toggle")];
  /** @type {string | null} */
  let shownAs = null;
  let loadedSeq = 0;
  /** @type {number | undefined} */
  let reloading;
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
    while (log.children.length > MOST_LINES) mostSpare(log).remove();
    if (following) log.scrollTop = log.scrollHeight;
  }

  /**
   * The node's recent lines go in front of whatever arrives while it is asked. A log that already ends as
   * they do is left alone, with what scripts have told this player.
   */
  async function reload() {
    clearTimeout(reloading);
    const before = new Set(log.children);
    /** @type {Promise<RecentChat>} */
    const answer = request(`${connection.base}/chat`);
    const recent = await answer.catch(() => null);
    if (!recent || recent.seq < loadedSeq) return;
    loadedSeq = recent.seq;
    const [lines, shown] = [
      recent.lines.map((message) => spoken(message, 0)),
      [...log.querySelectorAll("li")],
    ];
    const isNewer = (/** @type {HTMLElement} */ line) => Number(line.dataset.seq) > loadedSeq;
    const older = shown.filter((line) => line.dataset.seq && !isNewer(line));
    if (lines.length && wordsOf(older.slice(-lines.length)) === wordsOf(lines)) return;
    if (older.length && lines.length) markUnread();
    log.replaceChildren();
    [...lines, ...shown.filter((line) => (line.dataset.seq ? isNewer(line) : !before.has(line)))].forEach(
      add,
    );
  }

  /** A crowd must not all ask in the same instant. */
  function reloadSoon() {
    const { teams } = connection.state;
    clearTimeout(reloading);
    reloading = setTimeout(reload, Math.random() * (teams ? teams.L.players + teams.R.players : 0));
  }

  function markUnread() {
    if (!document.body.classList.contains("chatting")) setText(toggle, "Chat •");
  }

  connection.on("connection", () => connection.online && reloadSoon());
  connection.on("pong/recap", () => {
    log.replaceChildren();
    reloadSoon();
  });
  connection.on("pong/chat", (message) => {
    if ((connection.seq ?? 0) <= loadedSeq) return;
    add(spoken(message, connection.seq ?? 0));
    markUnread();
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
    log.replaceChildren();
    reloadSoon();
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

// The host's list of guests. It keeps itself up to date while it is in sight.

import { request } from "../client/request.js";
import { byId, counted, element, find, once, setText, toast } from "./dom.js";

/** @import { Guest } from "../client/api.js" */
/** @import { Connection } from "../client/connection.js" */

const MOST_SHOWN = 200;
const REFRESH_MS = 1000;
const STILL_AFTER_TOUCH_MS = 3000;

/** @param {Guest} guest */
function details({ tag, online, team, secondsHere, address, said }) {
  const here = secondsHere < 60 ? `${secondsHere} s` : `${Math.floor(secondsHere / 60)} min`;
  const doing = online ? !team && "watching" : "away";
  return [tag, said && `“${said}”`, doing, `came ${here} ago`, address].filter(Boolean).join(" · ");
}

export class GuestList {
  /** @type {Map<string, HTMLLIElement>} */
  #rows = new Map();
  /** @type {string[]} */
  #lastRemoved = [];
  #list = byId("guest-list");
  #search = byId("guest-search", HTMLInputElement);
  #all = byId("tick-guests", HTMLInputElement);
  #touchedAt = -Infinity;
  #asked = 0;
  #outdated = 0; // Answers up to this one are no longer wanted.

  /** @param {Connection} connection */
  constructor(connection) {
    this.base = connection.base;
    this.#search.addEventListener("input", () => this.find(this.#search.value));
    this.#list.addEventListener("change", () => this.#showTicked());
    for (const touch of ["pointerdown", "pointermove", "scroll", "keydown"]) {
      this.#list.addEventListener(touch, () => {
        this.#touchedAt = performance.now();
      });
    }
    this.#all.addEventListener("change", () => {
      for (const box of this.#list.querySelectorAll("input")) box.checked = this.#all.checked;
      this.#showTicked();
    });
    byId("remove-guests").addEventListener(
      "click",
      once(() => this.#remove(this.#ticked())),
    );
    byId("undo-removal").addEventListener(
      "click",
      once(() => this.#undo()),
    );
    new IntersectionObserver(() => this.#refresh()).observe(this.#list);
    setInterval(() => this.#refresh(), REFRESH_MS);
  }

  /** @param {string} text */
  find(text) {
    this.#search.value = text;
    this.#outdated = this.#asked;
    this.#rows.clear();
    this.#list.replaceChildren();
    this.#showTicked();
    this.#refresh();
  }

  async #refresh() {
    if (document.hidden || !this.#list.offsetParent) return;
    const asked = ++this.#asked;
    /** @type {Promise<Guest[]>} */
    const answer = request(
      `${this.base}/guests?limit=${MOST_SHOWN}&q=${encodeURIComponent(this.#search.value)}`,
    );
    const guests = await answer.catch(() => null); // The page's status says when the node is out of reach.
    if (!guests || asked <= this.#outdated) return;
    this.#outdated = asked;
    this.#show(guests);
  }

  /**
   * While somebody is aiming at the list, rows stay where they are, and newcomers go below.
   * @param {Guest[]} guests
   */
  #show(guests) {
    const aiming = performance.now() - this.#touchedAt < STILL_AFTER_TOUCH_MS || this.#ticked().length > 0;
    const listed = new Set(guests.map(({ id }) => id));
    for (const [id, row] of this.#rows) {
      if (listed.has(id) || aiming) continue;
      row.remove();
      this.#rows.delete(id);
    }
    if (!aiming) for (const row of this.#list.querySelectorAll(".gone")) row.remove();
    guests.forEach((guest, place) => {
      const row = this.#rows.get(guest.id) ?? this.#addRow(guest.id);
      row.dataset.team = guest.team ?? "";
      setText(find(row, ".name"), guest.name);
      setText(find(row, "small"), details(guest));
      find(row, "button").setAttribute("aria-label", `Remove ${guest.name}`);
      const there = this.#list.children[place];
      if (!aiming && there !== row) there.before(row);
    });
    this.#showTicked();
  }

  /** @param {string} id */
  #addRow(id) {
    const words = [element("bdi", { class: "name clip" }), element("small", { class: "clip" })];
    const tick = element("input", { type: "checkbox", value: id });
    const remove = element("button", {}, "Remove");
    remove.addEventListener(
      "click",
      once(() => this.#remove([id])),
    );
    const row = element(
      "li",
      {},
      element("label", {}, tick, element("span", { class: "grow" }, ...words)),
      remove,
    );
    this.#rows.set(id, row);
    this.#list.append(row);
    return row;
  }

  #ticked() {
    return [...this.#list.querySelectorAll("input")].filter((box) => box.checked).map((box) => box.value);
  }

  #showTicked() {
    const { length } = this.#ticked();
    byId("remove-guests", HTMLButtonElement).disabled = !length;
    setText(byId("remove-guests"), `Remove ${length || "ticked"}`);
    this.#all.checked = length > 0 && length === this.#rows.size;
  }

  /** @param {string[]} ids */
  async #remove(ids) {
    await this.#act("remove", ids);
    this.#outdated = this.#asked; // An answer that is still on its way would bring them back.
    this.#touchedAt = performance.now();
    for (const id of ids) {
      this.#rows.get(id)?.replaceWith(element("li", { class: "gone" }, "Removed"));
      this.#rows.delete(id);
    }
    this.#offerUndo(ids);
    this.#showTicked();
  }

  /**
   * @param {string} action
   * @param {string[]} ids
   */
  async #act(action, ids) {
    for (let first = 0; first < ids.length; first += MOST_SHOWN)
      await request(`${this.base}/host/${action}`, { guests: ids.slice(first, first + MOST_SHOWN) });
  }

  async #undo() {
    const ids = this.#lastRemoved;
    await this.#act("readmit", ids);
    toast(`${counted(ids.length, "guest")} can come back by reloading.`);
    this.#offerUndo([]);
  }

  /** @param {string[]} ids */
  #offerUndo(ids) {
    this.#lastRemoved = ids;
    byId("undo-removal").hidden = !ids.length;
    setText(byId("undo-removal"), ids.length > 1 ? `Undo ${ids.length}` : "Undo");
  }
}

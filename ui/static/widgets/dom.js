// Small helpers shared by every page. Text only ever enters the page as text nodes.

/** @import { ByTeam, Team } from "../client/api.js" */

/** @type {Team[]} */
export const TEAMS = ["L", "R"];
export const TEAM_NAMES = { L: "Blue", R: "Orange" };
export const TEAM_COLOURS = { L: "#3ec1ff", R: "#ffa03c" };
export const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

/**
 * @template T
 * @param {(team: Team) => T} make
 * @returns {ByTeam<T>}
 */
export const byTeam = (make) => ({ L: make("L"), R: make("R") });

/**
 * An element that the page must have. Its absence is a mistake in a template, so it throws.
 * @template {Element} [T=HTMLElement]
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => T} [type]
 * @returns {NoInfer<T>}
 */
export function find(parent, selector, type) {
  const found = parent.querySelector(selector);
  const wanted = type ?? HTMLElement;
  if (!(found instanceof wanted)) throw new Error(`The page has no ${wanted.name} at ${selector}.`);
  return /** @type {T} */ (found);
}

/**
 * @template {Element} [T=HTMLElement]
 * @param {string} id
 * @param {new () => T} [type]
 * @returns {NoInfer<T>}
 */
export const byId = (id, type) => find(document, `#${id}`, type);

/** @param {HTMLCanvasElement} canvas */
export const penOf = (canvas) => /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number | null} share */
export const percent = (share) => (share === null ? "–" : `${Math.round(100 * share)}%`);

/** @param {number} ms */
export const minutes = (ms) =>
  `${Math.floor(ms / 60000)}:${String(Math.floor(ms / 1000) % 60).padStart(2, "0")}`;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | null | undefined>} attributes
 * @param {(Node | string)[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value ?? ""));
  made.append(...children);
  return made;
}

/**
 * The start of a key, which goes beside a name that another key uses too. No name can be made to look like it.
 * @param {string | undefined} key
 */
export const keyMarker = (key) =>
  key ? [element("code", { class: "key", title: "Another key uses this name too" }, key)] : [];

/**
 * Writing the same text again would cost a layout and make screen readers repeat it.
 * @param {Element} target
 * @param {string | number} text
 */
export function setText(target, text) {
  if (target.textContent !== String(text)) target.textContent = String(text);
}

/** @type {number | undefined} */
let toastTimer;

/** A modal dialog covers everything outside it, and hides that from screen readers. */
function placeToast() {
  const parent = [...document.querySelectorAll("dialog[open]")].pop() ?? document.body;
  if (byId("toast").parentElement !== parent) parent.append(byId("toast"));
}

/** @param {string} text */
export function toast(text) {
  placeToast();
  addEventListener("close", placeToast, true);
  setText(byId("toast"), text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => setText(byId("toast"), ""), 3500);
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Wraps an event handler so that its failure is shown to the person.
 * @template {unknown[]} Details
 * @param {(...details: Details) => Promise<unknown>} action
 * @returns {(...details: Details) => Promise<unknown>}
 */
export const reporting =
  (action) =>
  (...details) =>
    action(...details).catch((error) => toast(messageOf(error)));

/**
 * A clicked button would keep the focus, and Space would then press it again.
 * @param {MouseEvent} click
 */
export function dropFocus({ target, detail }) {
  if (detail && target instanceof HTMLButtonElement && !target.closest("dialog")) target.blur();
}

export const DOUBLE_CLICK_MS = 500;

/**
 * Like `reporting`, for a button or form that must not act twice for a double click. Its control is busy
 * until the action is done. A second click is also ignored by whatever has come to lie under the pointer.
 * @param {(event: Event) => Promise<unknown>} action
 * @returns {(event: Event) => Promise<void>}
 */
export function once(action) {
  return async (event) => {
    const source = /** @type {Element} */ (event.currentTarget);
    const control = source.querySelector("button") ?? source;
    if (control.hasAttribute("aria-disabled") || (event instanceof MouseEvent && event.detail > 1)) return;
    control.setAttribute("aria-disabled", "true");
    await Promise.all([reporting(action)(event), new Promise((done) => setTimeout(done, DOUBLE_CLICK_MS))]);
    control.removeAttribute("aria-disabled");
  };
}

/**
 * Browsers that block storage throw on any use of it; a preference then lasts for this page only.
 * @param {string} key
 * @param {boolean | string} [value]
 */
export function remembered(key, value) {
  try {
    if (value !== undefined) localStorage.setItem(key, String(value));
    return localStorage.getItem(key);
  } catch {
    return value === undefined ? null : String(value);
  }
}

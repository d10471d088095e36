// Turns keys and touches into one move: -1 up, 0 stay, 1 down. Of several presses, the newest counts.

/** @import { Move } from "../client/api.js" */

/** @type {Partial<Record<string, Move>>} */
const KEYS = { ArrowUp: -1, KeyW: -1, ArrowDown: 1, KeyS: 1 };
const BUTTON_KEYS = ["Space", "Enter"];

/** @param {Event} event */
export const isTyping = ({ target }) =>
  target instanceof Element && Boolean(target.closest("input, textarea, select, dialog"));

/**
 * `pads` maps each button to its move. `changed(move)` is called inside the input event itself.
 * @param {Map<HTMLElement, Move>} pads
 * @param {(move: Move) => void} changed
 */
export function watchMoveInput(pads, changed) {
  /**
   * By key code or pointer id.
   * @type {Map<string | number, Move>}
   */
  const presses = new Map();
  /** @type {Move} */
  let move = 0;

  /** @param {EventTarget | null} target */
  const moveOf = (target) => (target instanceof HTMLElement ? pads.get(target) : undefined);

  /**
   * @param {string | number} source
   * @param {Move} [pressed] Left out on release.
   */
  function set(source, pressed) {
    if (presses.get(source) === pressed) return;
    presses.delete(source);
    if (pressed !== undefined) presses.set(source, pressed);
    const newest = [...presses.values()].findLast((held) => held !== 0) ?? 0;
    if (newest === move) return;
    move = newest;
    for (const [pad, padMove] of pads) pad.setAttribute("aria-pressed", String(padMove === move));
    changed(move);
  }

  addEventListener("keydown", (event) => {
    const pressed = BUTTON_KEYS.includes(event.code) ? moveOf(event.target) : KEYS[event.code];
    if (!pressed || isTyping(event) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    set(event.code, pressed);
  });
  addEventListener("keyup", ({ code }) => set(code));

  for (const [pad, padMove] of pads) {
    pad.addEventListener("pointerdown", ({ pointerId, button }) => button === 0 && set(pointerId, padMove));
    pad.addEventListener("contextmenu", (event) => event.preventDefault());
    // Without this, iOS shows its magnifier on a long press and zooms on a quick second one.
    pad.addEventListener("touchstart", (event) => event.preventDefault(), { passive: false });
  }
  // A thumb may slide from one button to the other, or off both.
  addEventListener("pointermove", ({ pointerId, clientX, clientY }) => {
    if (presses.has(pointerId)) set(pointerId, moveOf(document.elementFromPoint(clientX, clientY)) ?? 0);
  });
  addEventListener("pointerup", ({ pointerId }) => set(pointerId));
  addEventListener("pointercancel", ({ pointerId }) => set(pointerId));

  // A page that loses the focus is never told of the release.
  const releaseAll = () => {
    for (const source of [...presses.keys()]) set(source);
  };
  addEventListener("blur", releaseAll);
  document.addEventListener("visibilitychange", releaseAll);
}

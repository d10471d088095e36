// Small helpers shared by every page. Text only ever enters the page as text nodes.

export const TEAMS = ["L", "R"];
export const TEAM_NAMES = { L: "Blue", R: "Orange" };
export const TEAM_COLOURS = { L: "#3ec1ff", R: "#ffa03c" };
export const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

export const byId = (id) => document.getElementById(id);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value ?? "");
  made.append(...children);
  return made;
}

/** Writing the same text again would cost a layout and make screen readers repeat it. */
export function setText(target, text) {
  if (target.textContent !== String(text)) target.textContent = text;
}

let toastTimer;
export function toast(text) {
  setText(byId("toast"), text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => setText(byId("toast"), ""), 3500);
}

/** Wraps an event handler so that its failure is shown to the person. */
export const reporting = (action) => (event) => action(event).catch((error) => toast(error.message));

/** Browsers that block storage throw on any use of it; a preference then lasts for this page only. */
export function remembered(storage, key, value) {
  try {
    if (value !== undefined) window[storage].setItem(key, value);
    return window[storage].getItem(key);
  } catch {
    return value ?? null;
  }
}

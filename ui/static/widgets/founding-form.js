// The lobby's form for a new game.

import { request } from "../client/request.js";
import { byId, find, messageOf, once, setText } from "./dom.js";

const PAIRS = ["team_names", "team_colours"];

/**
 * @param {HTMLFormElement} form
 * @param {string} root
 */
export function mountFoundingForm(form, root) {
  const base = find(form, "[name=base]", HTMLSelectElement);
  const fields = new Map([...form.querySelectorAll("input")].map((field) => [field.name, field]));
  fields.delete("name");

  function showDefaults() {
    /** @type {Record<string, unknown>} */
    const defaults = JSON.parse(base.selectedOptions[0].dataset.defaults ?? "{}");
    for (const [key, field] of fields) field.placeholder = String(defaults[key] || field.placeholder);
  }

  /**
   * The node names the keys of a rules file, which this form shows under other labels.
   * @param {string} message
   */
  function showProblem(message) {
    /** @type {HTMLInputElement[]} */
    const named = [];
    const reworded = message.replace(/\w+/g, (word) => {
      const field = fields.get(word);
      if (!field) return word;
      named.push(field);
      return `“${field.labels?.[0].firstChild?.textContent?.trim()}”`;
    });
    setText(byId("found-problem"), reworded);
    named[0]?.focus();
  }

  async function found() {
    const typed = new FormData(form);
    const pairs = PAIRS.map((key) => [key, typed.getAll(key)]);
    const { name, ...settings } = Object.fromEntries([...typed, ...pairs]);
    const given = Object.entries(settings).filter(([, value]) => value);
    const rules = Object.fromEntries(
      given.map(([key, value]) => [key, fields.get(key)?.type === "number" ? Number(value) : value]),
    );
    setText(byId("found-problem"), "");
    try {
      location.assign(`${root}game/${await request(`${root}fn/lobby/createGame`, { name, rules })}`);
    } catch (error) {
      return showProblem(messageOf(error));
    }
    // The form stays busy while the game's page loads, and wakes if Back returns here.
    await new Promise((resolve) => addEventListener("pageshow", resolve, { once: true }));
  }

  showDefaults();
  base.addEventListener("change", showDefaults);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("submit", once(found));
}

// The Members list, and what a steward can do there. Its markup is in members.html.

import { request } from "../client/request.js";
import { byId, counted, element, messageOf, once, setText, toast } from "../widgets/dom.js";

/** @import { Member } from "../client/api.js" */

const REFRESH_MS = 2000;
const KEY_SHOWN = 12;
const MOST_NAMED = 5;
const DATES = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "medium" });

const dialog = byId("members", HTMLDialogElement);
const list = byId("member-list");
const { root = "/", game = "" } = dialog.dataset;

/** @type {Member[]} */
let members = [];
/** @type {Member | undefined} */
let me;
/** @type {Set<string>} */
const ticked = new Set();
/** @type {WeakMap<Element, string>} */
const drawnFrom = new WeakMap();
/** @type {(() => Promise<void>) | null} What the open question would do. */
let confirmed = null;
let lastTicked = "";
let asked = 0;
/** @type {number | undefined} */
let timer;

/**
 * @template Answer
 * @param {string} name
 * @param {object} input
 * @returns {Promise<Answer>}
 */
const call = (name, input = {}) => request(`${root}fn/network/${name}${game && `?game=${game}`}`, input);

const chosen = () => members.filter(({ agentHash }) => ticked.has(agentHash));

/** @param {Member} member */
const canTick = ({ you, steward }) => Boolean(!you && me?.steward && (!steward || me?.founder));

/** @param {Member} member */
function row(member) {
  const { agentHash, name, founder, steward, you, online, seats, firstSeen } = member;
  const box = element("input", { type: "checkbox", value: agentHash });
  box.disabled = !canTick(member);
  box.hidden = !me?.steward;
  const came = DATES.format(firstSeen);
  const facts = [you ? "you" : online ? "online" : "offline", counted(seats, "seat"), `came ${came}`];
  const who = element(
    "span",
    { class: "row" },
    name
      ? element("b", { class: "clip" }, element("bdi", {}, name))
      : element("i", { class: "soft" }, "No name"),
    element("code", { class: "key", title: agentHash }, agentHash.slice(0, KEY_SHOWN)),
  );
  const about = element(
    "span",
    { class: "grow" },
    who,
    element("span", { class: "soft facts" }, facts.join(" · ")),
  );
  const role = element("span", { class: "label soft" }, founder ? "founder" : steward ? "steward" : "");
  return element("li", {}, element("label", { class: "row" }, box, about, role));
}

/** Only rows that have changed are replaced, so a refresh takes neither the focus nor a click. */
function showMembers() {
  const focused = list.querySelector("input:focus")?.getAttribute("value");
  const rows = [...list.children];
  members.forEach((member, place) => {
    const shown = rows[place];
    const facts = JSON.stringify([member, me?.steward, me?.founder]);
    if (drawnFrom.get(shown) === facts) return;
    const fresh = row(member);
    drawnFrom.set(fresh, facts);
    if (shown) shown.replaceWith(fresh);
    else list.append(fresh);
  });
  for (const gone of rows.slice(members.length)) gone.remove();
  for (const box of list.querySelectorAll("input")) {
    box.checked = ticked.has(box.value);
    if (box.value === focused) box.focus();
  }
  const some = chosen();
  byId("steward-actions").hidden = !me?.steward || confirmed !== null;
  byId("members-confirm").hidden = confirmed === null;
  byId("remove-members", HTMLButtonElement).disabled = !some.length;
  byId("name-stewards").hidden = !me?.founder;
  byId("name-stewards", HTMLButtonElement).disabled = some.every(({ steward }) => steward);
  list.inert = confirmed !== null;
}

async function refresh() {
  clearTimeout(timer);
  const mine = ++asked;
  try {
    /** @type {Member[]} */
    const answer = await call("getMembers");
    if (mine !== asked) return;
    members = answer;
    me = members.find(({ you }) => you);
    const advice = me?.steward
      ? "Anyone can take a name, so go by the key and the date. Shift ticks a range."
      : "Only a steward can remove one, or renew the invite.";
    setText(byId("members-about"), `This network has ${counted(members.length, "member")}. ${advice}`);
    showMembers();
  } catch (error) {
    setText(byId("members-about"), messageOf(error));
  }
  if (dialog.open && mine === asked) timer = setTimeout(refresh, REFRESH_MS);
}

/**
 * @param {string} question
 * @param {string} yes
 * @param {() => Promise<void>} action
 */
function ask(question, yes, action) {
  confirmed = action;
  setText(byId("members-question"), question);
  setText(byId("members-yes"), yes);
  byId("members-done").hidden = byId("members-undo-row").hidden = true;
  byId("members-undo", HTMLInputElement).checked = false;
  showMembers();
  byId("members-no").focus();
}

function dismiss() {
  confirmed = null;
  showMembers();
}

/** @param {Member[]} some */
function named(some) {
  // Isolated, so that a right-to-left name does not reorder the sentence.
  const names = some.map(({ name, agentHash }) => `\u2068${name}\u2069 ${agentHash.slice(0, KEY_SHOWN)}`);
  return some.length > MOST_NAMED ? counted(some.length, "member") : names.join(", ");
}

/**
 * @param {string} done
 * @param {{ invite: string }} answer
 */
function showInvite(done, { invite }) {
  setText(
    byId("members-result"),
    `${done}Earlier invites are withdrawn. Members stay in; send newcomers this one.`,
  );
  byId("members-done").hidden = false;
  byId("members-invite", HTMLTextAreaElement).value = invite;
  byId("members-invite", HTMLTextAreaElement).select();
}

list.addEventListener("click", ({ target, shiftKey }) => {
  if (!(target instanceof HTMLInputElement)) return;
  const ends = [target.value, shiftKey && lastTicked].map((key) =>
    members.findIndex((m) => m.agentHash === key),
  );
  const range = ends.includes(-1)
    ? [members[ends[0]]]
    : members.slice(Math.min(...ends), Math.max(...ends) + 1);
  for (const { agentHash } of range.filter(canTick)) ticked[target.checked ? "add" : "delete"](agentHash);
  lastTicked = target.value;
  showMembers();
});

byId("remove-members").addEventListener("click", () => {
  const some = chosen();
  ask(
    `Remove ${named(some)} for good? Their seats and chat go, and the invite changes.`,
    "Remove",
    async () => {
      const undo = byId("members-undo", HTMLInputElement).checked;
      const answer = await call("removeMembers", {
        agentHashes: some.map(({ agentHash }) => agentHash),
        undo,
      });
      showInvite(`Removed ${counted(some.length, "member")}. `, answer);
    },
  );
  byId("members-undo-row").hidden = !some.some(({ steward }) => steward);
});

byId("name-stewards").addEventListener("click", () => {
  const some = chosen().filter(({ steward }) => !steward);
  ask(
    `Let ${named(some)} remove members and renew the invite? Only removal ends that.`,
    "Make steward",
    async () => {
      for (const { agentHash } of some) await call("addSteward", { agentHash });
      toast(`Named ${counted(some.length, "steward")}.`);
    },
  );
});

byId("renew-invite").addEventListener("click", () =>
  ask("Withdraw every invite so far? All who are listed here stay in.", "Renew invite", async () =>
    showInvite("", await call("renewInvite")),
  ),
);

byId("members-yes").addEventListener(
  "click",
  once(async () => {
    await confirmed?.();
    ticked.clear();
    dismiss();
    await refresh();
  }),
);
byId("members-no").addEventListener("click", dismiss);

byId("open-members").addEventListener("click", () => {
  ticked.clear();
  byId("members-done").hidden = true;
  dismiss();
  dialog.showModal();
  refresh();
});

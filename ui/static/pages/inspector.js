// The inspector: shows /inspector.json, afresh every second.

import { request } from "../client/request.js";
import { byId, counted, element, messageOf, reporting, setText } from "../widgets/dom.js";
import { rallyTree } from "../widgets/rally-tree.js";

/** @import { Anchor, AnchorDetail, Inspection, Peer } from "../client/api.js" */

/** @typedef {Node | string} Content */
/** @typedef {[tone: string, text: string]} Tinted */

const REFRESH_MS = 1000;
/** @type {Record<AnchorDetail["copies"][string], Tinted>} */
const COPIES = {
  same: ["good", "same entries"],
  differs: ["bad", "differs"],
  empty: ["bad", "holds none"],
  silent: ["soft", "no answer"],
};
/** @type {Record<NonNullable<Peer["standing"]>, Tinted>} */
const STANDINGS = { same: ["good", "same"], ahead: ["soft", "just ahead"], fork: ["bad", "on a fork"] };
const { root, game } = document.body.dataset;
/**
 * Unset until the first answer, before which nothing is drawn.
 * @type {Inspection}
 */
let latest;
/** @type {number | null} */
let before = null; // Which page of anchors is shown.
let frozen = false;

/** @param {number} value */
const number = (value) => value.toLocaleString("en");
/** @param {Record<string, number>} counts */
const total = (counts) => Object.values(counts).reduce((sum, count) => sum + count, 0);
/** @type {(...words: Tinted) => HTMLElement} */
const tinted = (tone, text) => element("span", { class: tone }, text);
/** @param {string} text */
const hash = (text, length = 8) => element("code", { title: text }, text.slice(0, length));
/** @param {number | null} ms */
const signedMs = (ms) => (ms === null ? "–" : `${ms > 0 ? "+" : ""}${number(ms)} ms`);
/** @param {number | null} ms */
const clock = (ms) => (ms === null ? "–" : new Date(ms).toLocaleTimeString("en-GB"));
/** @param {Content[][]} pairs */
const facts = (pairs) =>
  pairs.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]);
/** @param {string} text */
const shortened = (text) => text.replace(/([0-9a-f]{8})[0-9a-f]{32,}/g, "$1");
/** @param {Anchor} anchor */
const anchorName = ({ anchorType, anchorText }) => `${anchorType} ${shortened(anchorText)}`.trim();

/**
 * An object's fields on one line, with nested ones in brackets.
 * @param {object} fields
 * @returns {string}
 */
function spelled(fields) {
  /** @param {unknown} value */
  const shown = (value) => (value instanceof Object ? `(${spelled(value)})` : shortened(String(value)));
  /** @param {string} key */
  const label = (key) => (Array.isArray(fields) ? "" : `${key} `);
  return Object.entries(fields)
    .map(([key, value]) => label(key) + shown(value))
    .join(", ");
}

/** @param {string} agent */
function who(agent) {
  const name = agent === latest.agent ? "this node" : latest.peers.find((peer) => peer.agent === agent)?.name;
  return element("span", {}, hash(agent), " ", element("bdi", {}, name ?? ""));
}

/**
 * `columns` maps each heading to what it shows of a row. A heading that starts with # is for numbers.
 * @template Row
 * @param {Record<string, (row: Row) => Content>} columns
 * @param {Row[]} rows
 * @param {string} otherwise
 */
function table(columns, rows, otherwise) {
  if (!rows.length) return element("p", { class: "soft" }, otherwise);
  /** @param {string} heading */
  const style = (heading) => ({ class: heading.startsWith("#") ? "number" : "" });
  const headings = Object.keys(columns).map((heading) =>
    element("th", style(heading), heading.replace("#", "")),
  );
  /** @param {Row} row */
  const cells = (row) =>
    Object.entries(columns).map(([heading, show]) => element("td", style(heading), show(row)));
  const body = element("tbody", {}, ...rows.map((row) => element("tr", {}, ...cells(row))));
  return element("table", {}, element("thead", {}, element("tr", {}, ...headings)), body);
}

/**
 * Leaves alone what has not changed, so that it can be selected, and keeps the focus in what has.
 * @param {string} id
 * @param {Content[]} children
 */
function fill(id, ...children) {
  const [target, focused] = [byId(id), document.activeElement?.id];
  const fresh = /** @type {HTMLElement} */ (target.cloneNode());
  fresh.append(...children);
  if (fresh.isEqualNode(target) || target.matches(":active")) return; // A click in progress needs its button.
  target.replaceChildren(...fresh.childNodes);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

/** @param {Inspection} inspection */
function showAgreement({ agreement: { verdict, peers, differing, digest, desyncs }, status, clockOffsetMs }) {
  /** @type {Record<typeof verdict, Tinted>} */
  const verdicts = {
    alone: ["soft", "No peers in this game"],
    comparing: ["soft", "Comparing"],
    agree: ["good", peers === 1 ? "The peer agrees" : `All ${peers} peers agree`],
    differ: ["bad", `${differing} of ${counted(peers, "peer")} ${differing === 1 ? "differs" : "differ"}`],
  };
  fill("verdict", tinted(...verdicts[verdict]));
  fill(
    "agreement-facts",
    ...facts([
      ["This node", element("span", {}, hash(latest.agent), `, ${status.replace("-", " ")}`)],
      ["Digest of the state", digest ? hash(digest) : "–"],
      ["Same votes, other result", tinted(desyncs ? "bad" : "", number(desyncs))],
      ["Shared clock's offset", signedMs(clockOffsetMs)],
    ]),
  );
}

/** @param {Inspection} inspection */
function showCounts({ rollbacks, rejected, waiting }) {
  setText(byId("rollback-count"), number(total(rollbacks)));
  fill(
    "rollbacks",
    ...facts([
      ["Returns taken back", number(rollbacks.return)],
      ["Points taken back", number(rollbacks.point)],
      ["Settled play overruled", number(rollbacks.settled)],
    ]),
  );
  setText(byId("rejected-count"), number(total(rejected)));
  const reasons = Object.entries(rejected).map(([reason, count]) => [
    reason[0].toUpperCase() + reason.slice(1),
    number(count),
  ]);
  fill("rejected", ...facts([...reasons, ["Waiting for an entry they name", number(waiting)]]));
}

/** @param {Inspection} inspection */
function showRallies({ rallies }) {
  const view = byId("rallies");
  const following = view.scrollWidth - view.scrollLeft - view.clientWidth < 30;
  fill("rallies", rallies.length ? rallyTree(rallies) : tinted("soft", "No peer has sent this game yet."));
  if (following) view.scrollLeft = view.scrollWidth;
}

/** @param {Inspection} inspection */
function showPeers({ peers }) {
  /** @param {Peer} peer */
  const part = ({ inGame, alive, silentMs }) => {
    if (!inGame) return tinted("soft", "DHT only");
    return alive ? "in this game" : tinted("bad", `silent for ${Math.round(silentMs / 1000)} s`);
  };
  /** @param {Peer} peer */
  const entries = ({ sameEntries }) => (sameEntries ? tinted("good", "same") : tinted("bad", "differ"));
  /** @type {(show: (peer: Peer) => Content) => (peer: Peer) => Content} */
  const ifHeard = (show) => (peer) => (peer.alive ? show(peer) : "–");
  fill(
    "peers",
    table(
      {
        Node: (peer) => who(peer.agent),
        Part: part,
        Path: (peer) =>
          element(
            "span",
            {},
            ...(peer.direct ? ["direct ", tinted("soft", peer.address)] : ["relayed by ", who(peer.via)]),
          ),
        "#Round trip": ifHeard((peer) =>
          peer.roundTripMs < 1 ? "under 1 ms" : `${number(Math.round(peer.roundTripMs))} ms`,
        ),
        "#Loss": ifHeard((peer) => `${(peer.loss * 100).toFixed(1)}%`),
        "#Clock offset": ifHeard((peer) => signedMs(peer.clockOffsetMs)),
        Entries: (peer) => (peer.sameEntries !== null ? entries(peer) : "–"),
        History: (peer) => (peer.standing ? tinted(...STANDINGS[peer.standing]) : "–"),
      },
      peers,
      "No other node is linked to this one. Send a friend the invite.",
    ),
  );
}

/** @param {Inspection} inspection */
function showRouting({ routing: { id, buckets, bucketSize, lookupSteps }, traffic }) {
  /** @param {string} name */
  const kilobytes = (name) => `${number(Math.round((traffic[name] ?? 0) / 1000))} kB`;
  fill(
    "routing-facts",
    ...facts([
      ["This node's place in the DHT", hash(id)],
      ["Steps of the last lookup", String(lookupSteps.at(-1) ?? "–")],
      ["Received", kilobytes("bytes in")],
      ["Sent", kilobytes("bytes out")],
    ]),
  );
  fill(
    "buckets",
    ...buckets.map(({ prefix, own, contacts }) => {
      const title = element(
        "b",
        { class: "grow" },
        prefix ? `Ids from ${prefix}…` : "All ids",
        own && prefix ? ", like this node's" : "",
      );
      const heading = element(
        "div",
        { class: "row" },
        title,
        tinted("soft", `${contacts.length} of ${bucketSize}`),
      );
      return element(
        "li",
        {},
        heading,
        element("div", { class: "chips" }, ...contacts.map(({ agent }) => who(agent))),
      );
    }),
  );
}

/** @param {Anchor} anchor */
async function openAnchor(anchor) {
  setText(byId("anchor-title"), anchorName(anchor));
  fill("holders", tinted("soft", "Asking them…"));
  fill("entries");
  byId("anchor", HTMLDialogElement).showModal();
  const query = new URLSearchParams({ anchorType: anchor.anchorType, anchorText: anchor.anchorText });
  if (anchor.game) query.set("game", anchor.game);
  /** @type {AnchorDetail} */
  const { entries, copies, newestEntries } = await request(`${root}inspector/anchor.json?${query}`);
  if (byId("anchor-title").textContent !== anchorName(anchor)) return; // Another was opened meanwhile.
  const holders = Object.entries(copies).map(([agent, copy]) =>
    element("span", {}, who(agent), " · ", tinted(...COPIES[copy])),
  );
  fill("holders", element("div", { class: "chips" }, who(latest.agent), ...holders));
  setText(byId("entries-title"), `Entries: the newest ${newestEntries.length} of ${number(entries)}`);
  fill(
    "entries",
    table(
      {
        Time: (entry) => clock(entry.time),
        Hash: (entry) => hash(entry.hash),
        Author: (entry) => who(entry.agentHash),
        Content: ({ hash, type, agentHash, time, ...content }) =>
          element("bdi", { class: "soft" }, spelled(content)),
      },
      newestEntries,
      "This node holds nothing under it.",
    ),
  );
}

/** @param {Inspection} inspection */
function showAnchors({ anchors, olderAnchors }) {
  /** @param {Anchor} anchor */
  const opener = (anchor) => {
    const button = element("button", { id: `anchor-${anchor.id}` }, element("bdi", {}, anchorName(anchor)));
    button.addEventListener(
      "click",
      reporting(() => openAnchor(anchor)),
    );
    return button;
  };
  fill(
    "anchors",
    table(
      {
        Anchor: opener,
        Game: (anchor) =>
          anchor.game && anchor.game !== game
            ? hash(anchor.game)
            : tinted("soft", anchor.game ? "this one" : "any"),
        "#Entries": (anchor) => number(anchor.entries),
        "#Newest": (anchor) => clock(anchor.newest),
        "#Other holders": (anchor) => number(anchor.holders.length),
      },
      anchors,
      "None.",
    ),
  );
  byId("older").hidden = olderAnchors === null;
  byId("newest").hidden = before === null;
}

async function refresh() {
  try {
    latest = await request(`${root}inspector.json?game=${game}${before === null ? "" : `&before=${before}`}`);
    byId("trouble").hidden = true;
  } catch (error) {
    setText(byId("trouble"), messageOf(error));
    byId("trouble").hidden = false;
    return;
  }
  for (const show of [showAgreement, showCounts, showRallies, showPeers, showAnchors, showRouting])
    show(latest);
}

/** @param {number | null} page */
function turnAnchorsTo(page) {
  before = page;
  refresh();
}

byId("older").addEventListener("click", () => turnAnchorsTo(latest.olderAnchors));
byId("newest").addEventListener("click", () => turnAnchorsTo(null));
byId("freeze").addEventListener("click", () => {
  frozen = !frozen;
  byId("freeze").setAttribute("aria-pressed", String(frozen));
  byId("freeze").classList.toggle("primary", frozen);
});

async function keepFresh() {
  if (!latest || !(frozen || document.hidden)) await refresh();
  setTimeout(keepFresh, REFRESH_MS);
}
keepFresh();

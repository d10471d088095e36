// The projector view. It takes no seat.

import { Connection } from "../client/connection.js";
import { request } from "../client/request.js";
import { chatLine } from "../widgets/chat.js";
import { byId, byTeam, element, find, reporting, setText, TEAMS } from "../widgets/dom.js";
import { mountGameView } from "../widgets/game-view.js";
import { VoteDots } from "../widgets/vote-dots.js";

/** @import { Addresses, Party } from "../client/api.js" */

const FEED_LINES = 2;
const FEED_MS = 5000;
const POINTER_MS = 3000;

const connection = new Connection({ screen: true });
const voteDots = byTeam(
  (team) => new VoteDots(find(document, `[data-team="${team}"] .vote-dots`, HTMLCanvasElement)),
);
mountGameView(connection);

/** @param {Party} party */
function showJoin({ url, locked, phase, chat, hideNames }) {
  const open = Boolean(url) && !locked;
  byId("join").hidden = !open;
  document.body.classList.toggle("gathering", open && phase === "held");
  if (!chat || hideNames) byId("feed").replaceChildren();
  if (!url || locked || byId("qr").dataset.url === url) return;
  const { host, pathname, searchParams } = new URL(url);
  byId("qr").dataset.url = url;
  byId("qr", HTMLImageElement).src = `${document.body.dataset.root}qr.svg?for=${encodeURIComponent(host)}`;
  setText(byId("join-address"), host + pathname.replace(/\/$/, ""));
  setText(byId("join-code"), searchParams.get("room") ?? "");
}

/** @param {HTMLElement} line */
function feed(line) {
  line.classList.add("clip");
  byId("feed").append(line);
  if (byId("feed").children.length > FEED_LINES) byId("feed").children[0].remove();
  setTimeout(() => line.remove(), FEED_MS);
}

async function mountAddresses() {
  /** @type {Addresses} */
  const { addresses, chosen } = await request("/addresses");
  const menu = byId("address", HTMLSelectElement);
  menu.hidden = addresses.length < 2;
  menu.append(
    ...addresses.map(({ address, adapter }) =>
      element("option", { value: address }, `${address} (${adapter})`),
    ),
  );
  menu.value = chosen ?? "";
  menu.addEventListener(
    "change",
    reporting(() => request("/addresses", { address: menu.value })),
  );
}

connection.on("change", ({ game, party, gauges, teams }, state) => {
  if (game) for (const team of TEAMS) voteDots[team].recolour();
  if (party) showJoin(party);
  if (!state.game || !(gauges || teams)) return;
  for (const team of TEAMS) voteDots[team].show(state.teams[team].players, state.gauges[team]);
});
connection.on("pong/chat", (message, missed) => missed || feed(chatLine(message, message.text)));

/** @type {number | undefined} */
let pointerTimer;
function showTools() {
  document.body.classList.add("pointing");
  clearTimeout(pointerTimer);
  pointerTimer = setTimeout(() => document.body.classList.remove("pointing"), POINTER_MS);
}
addEventListener("pointermove", showTools);
showTools();
byId("fullscreen").hidden = !document.fullscreenEnabled; // An iPhone has no full screen.
byId("fullscreen").addEventListener(
  "click",
  reporting(async () => {
    await (document.fullscreenElement
      ? document.exitFullscreen()
      : document.documentElement.requestFullscreen());
  }),
);

if (document.body.dataset.role === "owner") {
  (await import("../widgets/show-controls.js")).mountShowControls(connection);
  reporting(mountAddresses)();
}
connection.start();

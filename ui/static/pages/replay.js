// The replay page: one match at a time, on the same court as live play.

import { MatchFrames } from "../client/match-frames.js";
import { request } from "../client/request.js";
import { Court } from "../widgets/court.js";
import {
  byId,
  byTeam,
  dropFocus,
  element,
  find,
  messageOf,
  minutes,
  setText,
  TEAM_NAMES,
  TEAMS,
  toast,
} from "../widgets/dom.js";
import { showLook } from "../widgets/look.js";
import { Gauge, Scoreboard } from "../widgets/panels.js";
import { showPoints, showUnity } from "../widgets/unity-chart.js";

/** @import { Game, Leg, Matches, UnitySample } from "../client/api.js" */

const SKIP_MS = 2000;
const JUST_STARTED_MS = 1000; // So soon after a point, "previous" means the one before it.
const LONGEST_FRAME_MS = 250; // A hidden tab gets no frames, and must not leap when it is back.

const base = `${document.body.dataset.root}game/${document.body.dataset.game}/replay`;
const court = new Court(byId("arena"));
const scoreboard = new Scoreboard(byId("scoreboard"));
const gauges = byTeam((team) => new Gauge(byId(`gauge-${team}`)));
const scrubber = byId("scrubber", HTMLInputElement);
const speedMenu = byId("speed", HTMLSelectElement);
const matchMenu = byId("match", HTMLSelectElement);
// The controls are inert until these two have been fetched.
/** @type {Game} */
let game;
/** @type {MatchFrames} */
let matchFrames;
/** @type {Leg["score"] | undefined} */
let shownScore;
let lastFrame = 0;
let time = 0;
let playing = false;
let jumped = true;
let loading = false;
let scrubbing = false;
let awake = false;

/** @param {string} text */
function showNotice(text) {
  byId("notice").hidden = !text;
  setText(byId("notice"), text);
}

/** @param {boolean} wanted */
function setPlaying(wanted) {
  if (wanted && time >= matchFrames.length) seek(0);
  playing = wanted;
  setText(byId("play"), playing ? "Pause" : "Play");
  wake();
}

/** @param {number} to */
function seek(to) {
  time = Math.min(Math.max(to, 0), matchFrames.length);
  jumped = true;
  loadAhead();
  wake();
}

/** One request at a time, so that a dragged scrubber never queues up legs that nobody will see. */
async function loadAhead() {
  const here = matchFrames.legAt(time);
  const wanted = (playing && !scrubbing ? [here, here + 1, here + 2] : [here]).find(
    (leg) => !matchFrames.has(leg),
  );
  if (loading || wanted === undefined) return;
  loading = true;
  try {
    await matchFrames.load(wanted);
    wake();
  } catch (error) {
    playing = false;
    setText(byId("play"), "Play");
    toast(messageOf(error));
  }
  loading = false;
}

function wake() {
  if (awake) return;
  awake = true;
  lastFrame = performance.now();
  requestAnimationFrame(frame);
}

/** @param {number} now */
function frame(now) {
  if (playing && !scrubbing && !jumped) {
    const elapsed = Math.min(Math.max(now - lastFrame, 0), LONGEST_FRAME_MS);
    const later = Math.min(time + elapsed * Number(speedMenu.value), matchFrames.length);
    if (matchFrames.at(time)) time = later;
    if (time === matchFrames.length) setPlaying(false);
  }
  lastFrame = now;
  loadAhead();
  draw(matchFrames.at(time));
  awake = playing;
  if (awake) requestAnimationFrame(frame);
}

/** @param {ReturnType<MatchFrames["at"]>} moment */
function draw(moment) {
  scrubber.value = String(time);
  if (!moment) return;
  const { score, ball, paddles, waiting } = moment;
  const scorer = matchFrames.points.findLast(
    (point) => point.at === matchFrames.starts[matchFrames.legAt(time)],
  )?.team;
  if (score !== shownScore) {
    if (!jumped && scorer) court.point(scorer);
    else if (!jumped && score.hitter && shownScore && score.returns > shownScore.returns)
      court.hit(score.hitter);
    shownScore = score;
    scoreboard.show({ game, score });
    setText(byId("announcer"), `${TEAM_NAMES.L} ${score.L}, ${TEAM_NAMES.R} ${score.R}.`);
  }
  const pace = playing && !scrubbing ? Number(speedMenu.value) : 0;
  court.show({ score, paddles, ball: { ...ball, vx: ball.vx * pace, vy: ball.vy * pace } }, jumped);
  jumped = false;
  for (const team of TEAMS) gauges[team].show(moment.gauges[team]);
  const cheered = score.winner ?? (waiting && scorer);
  byId("banner").hidden = !cheered;
  byId("banner").dataset.team = cheered || "";
  if (cheered)
    setText(find(byId("banner"), "b"), `${TEAM_NAMES[cheered]} ${score.winner ? "wins!" : "scores"}`);
  setText(byId("clock"), `${minutes(time)} / ${minutes(matchFrames.length)}`);
  scrubber.setAttribute("aria-valuetext", minutes(time));
}

/** @param {string} match */
async function openMatch(match) {
  const opened = await MatchFrames.open(`${base}/${encodeURIComponent(match)}`, game.turnMs);
  await opened.load(0);
  if (matchMenu.value !== match) return;
  matchFrames = opened;
  document.body.classList.remove("missing");
  history.replaceState(null, "", `?match=${match}`);
  showNotice(matchFrames.whole ? "" : "Part of this match is missing here, so the replay skips it.");
  scrubber.max = String(matchFrames.length);
  byId("playback").inert = false;
  showPoints(matchFrames);
  showUnity([], matchFrames.length);
  seek(0);
  setPlaying(true);
  /** @type {UnitySample[]} */
  const samples = await request(`${opened.url}/unity`);
  if (matchFrames === opened) showUnity(samples, matchFrames.length);
}

/** A match that is not here takes the court away, or it would look like a match at 0:0. */
async function showMatch() {
  const match = matchMenu.value;
  try {
    await openMatch(match);
  } catch (error) {
    if (matchMenu.value !== match) return;
    playing = false;
    byId("playback").inert = true;
    document.body.classList.add("missing");
    showNotice(messageOf(error));
  }
}

const actions = {
  play: () => setPlaying(!playing),
  previous: () => seek(matchFrames.points.findLast((point) => point.at < time - JUST_STARTED_MS)?.at ?? 0),
  next: () => seek(matchFrames.points.find((point) => point.at > time)?.at ?? matchFrames.length),
};
/** @type {Partial<Record<string, () => void>>} */
const KEYS = {
  Space: actions.play,
  PageUp: actions.previous,
  PageDown: actions.next,
  ArrowLeft: () => seek(time - SKIP_MS),
  ArrowRight: () => seek(time + SKIP_MS),
};

for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
scrubber.addEventListener("input", () => seek(Number(scrubber.value)));
scrubber.addEventListener("pointerdown", () => (scrubbing = true));
for (const name of ["pointerup", "pointercancel"]) addEventListener(name, () => (scrubbing = false));
matchMenu.addEventListener("change", showMatch);
addEventListener("click", dropFocus);
// A menu keeps the focus after it was used, so it gets only Up, Down and Enter.
addEventListener("keydown", (event) => {
  const ownKey = event.code === "Space" && event.target instanceof HTMLButtonElement;
  const action = KEYS[event.code];
  if (byId("playback").inert || ownKey || !action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  if (event.target instanceof HTMLSelectElement) event.target.blur();
  action();
});

async function start() {
  /** @type {Matches} */
  const { finished, current, ...listing } = await request(`${base}/matches`);
  game = listing.game;
  showLook(game);
  court.show({ game });
  setText(byId("game-name"), game.name);
  document.title = `Replay of ${game.name} · Panoptipong`;
  const wanted = new URLSearchParams(location.search).get("match");
  // Matches played apart can share a number, and are then told apart by id and date.
  const numbers = [current, ...finished.map(({ match }) => match)];
  let chosen = wanted ?? String(current);
  for (const { id, match, scoreL, scoreR, ended } of finished) {
    const shared = numbers.indexOf(match) !== numbers.lastIndexOf(match);
    const [value, date] = shared ? [id, `, ${new Date(ended).toLocaleString()}`] : [String(match), ""];
    matchMenu.append(element("option", { value }, `Match ${match + 1} (${scoreL} : ${scoreR})${date}`));
    if (wanted === null || wanted === id) chosen = value;
  }
  matchMenu.append(element("option", { value: current }, `Match ${current + 1} (unfinished)`));
  if (![...matchMenu.options].some(({ value }) => value === chosen)) {
    const name = /^\d{1,12}$/.test(chosen) ? `Match ${Number(chosen) + 1}` : "The match in the link";
    matchMenu.prepend(element("option", { value: chosen }, name));
  }
  matchMenu.value = chosen;
  await showMatch();
}

byId("playback").inert = true;
start().catch((error) => showNotice(messageOf(error)));

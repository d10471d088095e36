// The replay page: one match at a time, on the same court as live play.

import { Court } from "../widgets/court.js";
import { request } from "../client/request.js";
import { TEAMS, TEAM_NAMES, byId, element, reporting, setText, toast } from "../widgets/dom.js";
import { Gauge, Scoreboard } from "../widgets/panels.js";
import { MatchFrames } from "../client/match-frames.js";
import { showPoints, showUnity } from "../widgets/unity-chart.js";

const MOST_MATCHES = 10000;
const SKIP_MS = 2000;
const JUST_STARTED_MS = 1000; // So soon after a point, "previous" means the one before it.
const LONGEST_FRAME_MS = 250; // A hidden tab gets no frames, and must not leap when it is back.

const base = `${document.body.dataset.root}game/${document.body.dataset.game}/replay`;
const court = new Court(byId("arena"));
const scoreboard = new Scoreboard(byId("scoreboard"));
const gauges = Object.fromEntries(TEAMS.map((team) => [team, new Gauge(byId(`gauge-${team}`))]));
let game, frames, shownScore, lastFrame;
let time = 0;
let playing = false;
let jumped = true;
let loading = false;
let scrubbing = false;
let awake = false;

const minutes = (ms) => `${Math.floor(ms / 60000)}:${String(Math.floor(ms / 1000) % 60).padStart(2, "0")}`;

function showNotice(text) {
  byId("notice").hidden = !text;
  setText(byId("notice"), text);
}

function setPlaying(wanted) {
  if (wanted && time >= frames.length) seek(0);
  playing = wanted;
  setText(byId("play"), playing ? "Pause" : "Play");
  wake();
}

function seek(to) {
  time = Math.min(Math.max(to, 0), frames.length);
  jumped = true;
  loadAhead();
  wake();
}

/** One request at a time, so that a dragged scrubber never queues up legs that nobody will see. */
async function loadAhead() {
  const here = frames.legAt(time);
  const wanted = (playing && !scrubbing ? [here, here + 1, here + 2] : [here]).find((leg) => !frames.has(leg));
  if (loading || wanted === undefined) return;
  loading = true;
  try {
    await frames.load(wanted);
    wake();
  } catch (error) {
    playing = false;
    setText(byId("play"), "Play");
    toast(error.message);
  }
  loading = false;
}

function wake() {
  if (awake) return;
  awake = true;
  lastFrame = performance.now();
  requestAnimationFrame(frame);
}

function frame(now) {
  if (playing && !scrubbing && !jumped) {
    const elapsed = Math.min(Math.max(now - lastFrame, 0), LONGEST_FRAME_MS);
    const later = Math.min(time + elapsed * byId("speed").value, frames.length);
    if (frames.at(time)) time = later;
    if (time === frames.length) setPlaying(false);
  }
  lastFrame = now;
  loadAhead();
  draw(frames.at(time));
  awake = playing;
  if (awake) requestAnimationFrame(frame);
}

function draw(moment) {
  byId("scrubber").value = time;
  if (!moment) return;
  const { score, ball, paddles, waiting } = moment;
  const scorer = frames.points.findLast((point) => point.at === frames.starts[frames.legAt(time)])?.team;
  if (score !== shownScore) {
    if (!jumped && scorer) court.point(scorer);
    else if (!jumped && score.returns > shownScore.returns) court.hit(score.hitter);
    shownScore = score;
    scoreboard.show({ game, score });
    setText(byId("announcer"), `Blue ${score.L}, Orange ${score.R}.`);
  }
  const pace = playing && !scrubbing ? byId("speed").value : 0;
  court.show({ score, paddles, ball: { ...ball, vx: ball.vx * pace, vy: ball.vy * pace } }, jumped);
  jumped = false;
  for (const team of TEAMS) gauges[team].show(moment.gauges[team]);
  const cheered = score.winner ?? (waiting && scorer);
  byId("banner").hidden = !cheered;
  byId("banner").dataset.team = cheered || "";
  if (cheered) setText(byId("banner").querySelector("b"), `${TEAM_NAMES[cheered]} ${score.winner ? "wins!" : "scores"}`);
  setText(byId("clock"), `${minutes(time)} / ${minutes(frames.length)}`);
  byId("scrubber").setAttribute("aria-valuetext", minutes(time));
}

async function openMatch(match) {
  const opened = await MatchFrames.open(`${base}/${match}`, game.turnMs);
  await opened.load(0);
  if (byId("match").value !== String(match)) return;
  frames = opened;
  history.replaceState(null, "", `?match=${match}`);
  showNotice(frames.whole ? "" : "Part of this match is missing here, so the replay skips it.");
  byId("scrubber").max = frames.length;
  byId("playback").inert = false;
  showPoints(frames);
  showUnity([], frames.length);
  seek(0);
  setPlaying(true);
  const samples = await request(`${opened.url}/unity`);
  if (frames === opened) showUnity(samples, frames.length);
}

const actions = {
  play: () => setPlaying(!playing),
  previous: () => seek(frames.points.findLast((point) => point.at < time - JUST_STARTED_MS)?.at ?? 0),
  next: () => seek(frames.points.find((point) => point.at > time)?.at ?? frames.length),
};
const KEYS = {
  Space: actions.play,
  PageUp: actions.previous,
  PageDown: actions.next,
  ArrowLeft: () => seek(time - SKIP_MS),
  ArrowRight: () => seek(time + SKIP_MS),
};

for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
byId("scrubber").addEventListener("input", ({ target }) => seek(Number(target.value)));
byId("scrubber").addEventListener("pointerdown", () => (scrubbing = true));
for (const name of ["pointerup", "pointercancel"]) addEventListener(name, () => (scrubbing = false));
byId("match").addEventListener("change", reporting(({ target }) => openMatch(target.value)));
addEventListener("keydown", (event) => {
  const ownKey = event.target.matches("select") || (event.code === "Space" && event.target.matches("button"));
  if (!frames || ownKey || !KEYS[event.code] || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  KEYS[event.code]();
});

async function start() {
  const { finished, current, ...listing } = await request(`${base}/matches`);
  game = listing.game;
  court.show({ game });
  setText(byId("game-name"), game.name);
  document.title = `Replay of ${game.name} · Panoptipong`;
  const results = new Map(finished.map(({ match, scoreL, scoreR }) => [match, ` (${scoreL} : ${scoreR})`]));
  results.set(current, " (unfinished)");
  for (let match = Math.max(0, current - MOST_MATCHES); match <= current; match++) {
    byId("match").append(element("option", { value: match }, `Match ${match + 1}${results.get(match) ?? ""}`));
  }
  byId("match").value = new URLSearchParams(location.search).get("match");
  byId("match").value ||= finished.at(-1)?.match ?? current;
  await openMatch(byId("match").value);
}

byId("playback").inert = true;
start().catch((error) => showNotice(error.message));

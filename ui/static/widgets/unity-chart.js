// The strip under a replay: a line for how united each team was, and a tick for each point.

import { byId, element, find, setText, TEAM_NAMES, TEAMS } from "./dom.js";

/** @import { MatchOutline, UnitySample } from "../client/api.js" */

const SPLIT = 1 / 3; // Among three moves, the most popular has at least this share.
const SMOOTHING = 2; // Samples on either side.

/** @param {number[]} values */
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** @param {{ points: MatchOutline["points"], length: number }} match */
export function showPoints({ points, length }) {
  byId("points").replaceChildren();
  for (const { at, team } of points) {
    const tick = element("i", { "data-team": team });
    tick.style.left = `${(100 * at) / length}%`;
    byId("points").append(tick);
  }
}

/**
 * @param {UnitySample[]} samples
 * @param {number} length
 */
export function showUnity(samples, length) {
  for (const team of TEAMS) {
    const voted = samples.filter((sample) => sample[team] !== null);
    const shares = voted.map((sample) => sample[team] ?? 0);
    const corners = voted.map(({ at }, index) => {
      const share = mean(shares.slice(Math.max(0, index - SMOOTHING), index + SMOOTHING + 1));
      // Each team is nudged a little, so that two teams in perfect step both show.
      return [(1000 * at) / length, (team === "L" ? 8 : 11) + (84 * (1 - share)) / (1 - SPLIT)];
    });
    if (corners.length) {
      corners.unshift([0, corners[0][1]]);
      corners.push([1000, corners[corners.length - 1][1]]);
    }
    find(document, `#chart [data-team="${team}"]`, SVGPolylineElement).setAttribute(
      "points",
      corners.join(" "),
    );
    setText(
      byId(`unity-${team}`),
      voted.length ? `${TEAM_NAMES[team]} ${Math.round(100 * mean(shares))}%` : "",
    );
  }
}

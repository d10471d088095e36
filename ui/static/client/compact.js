// Reads the binary frame in which the node sends what changes in every turn. docs/api.md has its layout.

/** @import { Diff, EmptyState, NodeFrame, State } from "./api.js" */

const MOTION_BYTES = 50;
const AID_BYTES = 4;
const NO_CLOCK = 0xffff;
const decoder = new TextDecoder();

/**
 * Those of the blocks that differ from what the page holds.
 * @param {State | EmptyState} known
 * @param {Diff} blocks
 * @returns {Diff}
 */
export function changedBlocks(known, blocks) {
  const before = new Map(Object.entries(known));
  return Object.fromEntries(
    Object.entries(blocks).filter(
      ([name, block]) => JSON.stringify(block) !== JSON.stringify(before.get(name)),
    ),
  );
}

/**
 * The diff that the frame stands for.
 * @param {ArrayBuffer} buffer
 * @param {State | EmptyState} known
 * @returns {NodeFrame}
 */
export function expand(buffer, known) {
  const bytes = new DataView(buffer);
  const [x, y, vx, vy, L, R] = [0, 4, 8, 12, 16, 20].map(
    (at) => Math.round(bytes.getFloat32(at, true) * 100) / 100,
  );
  const [secondsLeft, serveInTenths, returns] = [24, 26, 28].map((at) => bytes.getUint16(at, true));
  const [left, right] = [30, 40].map((first) => {
    const [up, stay, down, players, idle] = [0, 2, 4, 6, 8].map((at) => bytes.getUint16(first + at, true));
    return { votes: { up, stay, down }, seats: { players, idle } };
  });
  const motion = {
    ball: { x, y, vx, vy },
    paddles: { L, R },
    clock: secondsLeft === NO_CLOCK ? null : { secondsLeft },
    serve: { inMs: serveInTenths * 100 },
    score: known.score && { ...known.score, returns },
    gauges: { L: left.votes, R: right.votes },
    teams: { L: left.seats, R: right.seats },
  };
  const aid = (bytes.byteLength > MOTION_BYTES && bytes.getUint32(MOTION_BYTES, true)) || undefined;
  const rest = JSON.parse(`{${decoder.decode(buffer.slice(MOTION_BYTES + AID_BYTES))}}`);
  return { event: "pong/diff", data: changedBlocks(known, { ...motion, ...rest }), aid };
}

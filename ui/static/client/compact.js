// Reads the binary frame in which the node sends what changes in every turn. docs/api.md has its layout.

/** @import { Diff, EmptyState, NodeFrame, State } from "./api.js" */

const MOTION_BYTES = 40;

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
  const [left, right] = [28, 34].map((at) => ({
    up: bytes.getUint16(at, true),
    stay: bytes.getUint16(at + 2, true),
    down: bytes.getUint16(at + 4, true),
  }));
  const motion = {
    ball: { x, y, vx, vy },
    paddles: { L, R },
    serve: { inMs: bytes.getUint32(24, true) },
    gauges: { L: left, R: right },
  };
  const aid = bytes.byteLength > MOTION_BYTES ? bytes.getUint32(MOTION_BYTES, true) : undefined;
  return { event: "pong/diff", data: changedBlocks(known, motion), aid };
}

"""The blocks that change in every turn, as one small binary frame. client/compact.js reads it."""

import struct
from collections.abc import Mapping
from typing import Any

BLOCKS = "ball", "paddles", "serve", "gauges"
MOTION = struct.Struct("<6fI6H")
AID = struct.Struct("<I")
"""Follows the motion in a frame that acknowledges a command."""
MOST_VOTES = 0xFFFF


def pack(blocks: Mapping[str, Any]) -> bytes:
    ball, paddles, serve, gauges = map(blocks.__getitem__, BLOCKS)
    votes = [min(gauges[team][move], MOST_VOTES) for team in "LR" for move in ("up", "stay", "down")]
    place = ball["x"], ball["y"], ball["vx"], ball["vy"], paddles["L"], paddles["R"]
    return MOTION.pack(*place, serve["inMs"], *votes)

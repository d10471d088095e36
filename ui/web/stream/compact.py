"""What changes many times in a rally, as one small binary frame. client/compact.js reads it."""

import struct
from collections.abc import Mapping
from typing import Any

MOTION = struct.Struct("<6f13H")
AID = struct.Struct("<I")
"""Follows the motion in an acknowledgement. Any other blocks follow that as JSON, after a 0 if need be."""
NO_CLOCK = 0xFFFF
MOST = NO_CLOCK - 1


def carries(name: str, before: Any, after: Any) -> bool:
    """Whether the frame tells all of a block's change."""
    if name == "score":
        return bool(before and after) and before | {"returns": after["returns"]} == after
    return name in ("ball", "paddles", "serve", "clock", "gauges", "teams")


def pack(blocks: Mapping[str, Any]) -> bytes:
    ball, paddles, clock = blocks["ball"], blocks["paddles"], blocks["clock"]
    counts = [blocks["serve"]["inMs"] // 100, blocks["score"]["returns"]]
    for team in "LR":
        votes, seats = blocks["gauges"][team], blocks["teams"][team]
        counts += votes["up"], votes["stay"], votes["down"], seats["players"], seats["idle"]
    return MOTION.pack(
        *(ball["x"], ball["y"], ball["vx"], ball["vy"], paddles["L"], paddles["R"]),
        min(clock["secondsLeft"], MOST) if clock else NO_CLOCK,
        *(min(count, MOST) for count in counts),
    )

"""A bot that plays as `strong` does, but dozes until the ball is in its own half."""

from node.scripting import STAY, Script, Sight

script = Script()


@script.bot
def play(sight: Sight) -> int:
    if sight.distance > sight.width / 2:
        return STAY
    return int(script.call("strong", sight))

"""A bot that heads for where the ball will land."""

from node.scripting import Script, Sight

script = Script()


@script.bot
def play(sight: Sight) -> int:
    return sight.towards(sight.landing())

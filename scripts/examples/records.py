"""Announces each longest rally, answers /record, and reminds players who come back."""

from node.scripting import Data, Game, Player, Script

script = Script()
script.state.setdefault("longest", 0)


@script.on("hit")
def count(game: Game, hit: Data) -> None:
    if hit["returns"] > script.state["longest"]:
        script.state.update(longest=hit["returns"], fresh=True)


@script.on("point")
def announce(game: Game, point: Data) -> None:
    if script.state.pop("fresh", False):
        game.say(summary())


@script.chat("record")
def answer(player: Player, text: str) -> None:
    player.tell(summary())


@script.reconnect
def remind(player: Player, resume: Data) -> Data:
    return {"longestRally": script.state["longest"]}


def summary() -> str:
    return f"Most returns in a rally: {script.state['longest']}."

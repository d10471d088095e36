"""A move with a wind-up: "/dash up" in the chat, or the frame script/dash with {"way": "up"}."""

from node.scripting import DOWN, UP, Data, Player, Refusal, Script

script = Script()
WAYS = {"up": UP, "down": DOWN}


@script.chat("dash")
def dash(player: Player, way: str) -> None:
    if way not in WAYS or player.team is None:
        raise Refusal("BadRequest", "Take a seat, then say /dash up or /dash down.")

    def go() -> None:
        player.vote(WAYS[way])
        player.send("dashed", {"way": way})

    player.queue(go, delay=0.5)  # Any key that the player presses meanwhile cancels it.


@script.command("dash")
def dash_by_frame(player: Player, data: Data) -> None:
    dash(player, str(data.get("way")))

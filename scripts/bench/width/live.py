"""The features whose cost could grow with who is playing, and the commands' start-up."""

import subprocess
from collections.abc import Awaitable
from itertools import count

import panoptipong
from scripts.bench.width.session import Session, command, until
from scripts.nodes import PANOPTIPONG, ROOT
from ui.cli import COMMANDS

CROWD = "--crowd", "127.0.0.1:0"
SCRIPT = """
import time
from node.scripting import GoTo, Script
script = Script()
script.bot(lambda sight: GoTo(sight.landing()))
script.on("hit")(lambda game, hit: game.state())
script.chat("{name}")(lambda player, text: player.tell(text))
script.moderate(lambda kind, text: time.sleep(0.3) if text == "Slow {name}" else "darn" not in text)
script.reconnect(lambda player, resume: {{"{name}": player.team}})
"""


async def seats(session: Session, size: int) -> None:
    node = await session.node(*CROWD)
    library, fn, time = node.library, node.function, session.time
    words = "rehearse", str(library.crowd_url), "--guests", str(size), "--seconds", "600"
    phones = session.stack.enter_context(
        subprocess.Popen([*PANOPTIPONG, *words], cwd=ROOT, stdout=subprocess.DEVNULL)
    )
    session.stack.callback(phones.kill)

    def seated() -> Awaitable[None]:
        return library.until(lambda state: sum(team["players"] for team in state["teams"].values()) >= size)

    await time("`rehearse`, until all are seated", seated, calls=1)
    await time("`getPlayers`", fn("voting/getPlayers"))
    await time(
        "`getMembers`, `listGames`, the inspector",
        fn("network/getMembers"),
        fn("lobby/listGames"),
        node.get("/inspector.json"),
    )
    guests = iter(await library.get("/game/{game}/guests"))
    await time(
        "Finding a guest, removing one, a switch",
        node.get("{game}/guests?q=nobody"),
        lambda: node.post("{game}/host/remove", guest=next(guests)["id"])(),
        node.post("{game}/host/set", hideNames=True),
    )
    await session.time_page("The play page", node.url("{game}"), "#up:enabled")
    await time(
        "Pause, Start", node.post("{game}/host/pause"), node.post("{game}/host/start", seconds=0), calls=1
    )
    await time("A fresh game for everyone", node.post("{game}/host/fresh"), calls=1)


async def scripts(session: Session, size: int) -> None:
    (folder := session.scratch / "scripts").mkdir()
    for name in (names := [f"script{number}" for number in range(size)]):
        (folder / f"{name}.py").write_text(SCRIPT.format(name=name))
    node = await session.node("--scripts", str(folder), *CROWD)
    library, time, guest = node.library, session.time, await session.http()
    for name in names * 5:
        await library.add_bot(name)
    await time("Adding a script's bot, listing them", node.post("/bots/add", bot=names[0]), node.get("/bots"))
    base = (await guest.get(str(library.crowd_url))).url.origin()

    async def log_in(name: str = "Ada") -> None:
        await (await guest.post(base / "login", data={"name": name}, raise_for_status=True)).read()

    async def come_back_and_command() -> None:
        async with guest.ws_connect(base / "game" / library.game / "ws") as socket:
            await socket.send_json({"event": "pong/chat", "data": {"text": f"/{names[0]} hello"}})
            while (await socket.receive_json())["event"] != "pong/tell":
                pass

    await time("A guest's name, past every `moderate`", log_in)
    await time("The same, if one takes 300 ms", lambda: log_in(f"Slow {names[0]}"), calls=2)
    await time("A return, past every `reconnect`, and a command", come_back_and_command, calls=5)
    new_names = (f"new{number}" for number in count())

    async def save() -> None:
        (folder / f"{(name := next(new_names))}.py").write_text(SCRIPT.format(name=name))

        async def loaded() -> bool:
            return name in (await library.get("/bots"))["available"]

        await until(loaded)

    await time("From saving a script until it runs", save, calls=2)


async def commands(session: Session, size: int) -> None:
    async def launch() -> None:
        async with panoptipong.launch() as node:
            await node.join()

    await session.time("Any command's `--help`", *(command(name, "--help") for name in COMMANDS), calls=1)
    await session.time("The library's `launch`, to a seat and back", launch, calls=2)
    await session.time(
        "`sim`, of four nodes", command("sim", "--nodes", "4", "--seconds", str(size)), calls=1
    )

"""The features whose cost could grow with what a node has stored."""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import count

import panoptipong
from crdt.pong.marks import first_mark
from crdt.pong.rules import LIVE
from scripts.bench import folders
from scripts.bench.width.session import CALLS, Session, Watched, command, until

RALLIES = 25


async def _newcomer(
    session: Session, host: Watched, what: str, has_all: Callable[[Watched], Awaitable[bool]]
) -> None:
    async def join() -> None:
        newcomer = await session.node(host.process.invite, bots=0)
        await until(lambda: has_all(newcomer))

    await session.time(f"A newcomer starts, and gets {what}", join, calls=1)


async def _replay(session: Session, node: Watched, match: int) -> None:
    paths = "matches", match, f"{match}/legs/0", f"{match}/unity"
    await session.time(
        "A replay's list, outline, leg, chart", *(node.get(f"{{game}}/replay/{p}") for p in paths)
    )
    await session.time_page("The replay page", node.url("{game}/replay"), "#playback:not([inert])")


async def votes(session: Session, size: int) -> None:
    node = await session.node(like=await asyncio.to_thread(folders.history, size))
    library, fn, time, tags = node.library, node.function, session.time, map(str, count())
    state = await library.call("voting", "getState")
    await time("`vote`, which waits for the team's next", fn("voting/vote", move=0))
    await time(
        "`getState`, `goTo`, `getTeam`, `anchor`, `exists`, `say`, `hint`, polling, the invite",
        *(fn("voting/getState"), fn("voting/goTo", y=40), fn("voting/getTeam")),
        lambda: library.call("anchors", "anchor", anchorType="tags", anchorText=next(tags)),
        *(fn("anchors/exists", anchorType="tags"), fn("chat/say", text="Hello"), fn("chat/hint", y=40)),
        *(node.get("{game}/state"), node.get("{game}/invite")),
    )
    await time("A move over the WebSocket, through the library", lambda: library.hold(panoptipong.UP))
    rally = fn("anchors/getLinks", anchorType="votes", anchorText=f"L:{state['rally']}")
    await time(
        "`anchors` of every rally, `getLinks` of one", fn("anchors/anchors", anchorType="votes"), rally
    )
    await time("`getVotesAfterVote`, the last ten", fn("voting/getVotesAfterVote"))
    first_rally = first_mark(bytes.fromhex(library.game), LIVE).rally_id.hex()
    vote, *_ = await library.call("anchors", "getLinks", anchorType="votes", anchorText=f"L:{first_rally}")
    after_first = fn("voting/getVotesAfterVote", vote=vote["hash"])
    await time("`getVotesAfterVote`, the first 100,000", after_first, calls=1)
    await time(
        "`getLinks` of attestations, 100,000 at most", fn("anchors/getLinks", anchorType="marks"), calls=1
    )
    marks = node.get("/inspector/anchor.json?anchorType=marks")
    await time("The inspector's JSON", node.get("/inspector.json"), marks)
    await session.time_page("The inspector's page", node.url("/inspector"), "#anchors table")
    await _replay(session, node, state["match"] // 2)
    await time("`/openapi.json`", node.get("/openapi.json"))

    async def has_rallies(newcomer: Watched) -> bool:
        return len(await newcomer.library.call("anchors", "anchors", anchorType="votes")) >= 2 * RALLIES

    await _newcomer(session, node, f"{RALLIES} rallies", has_rallies)


async def matches(session: Session, size: int) -> None:
    node = await session.node(like=await asyncio.to_thread(folders.matches, size))
    fn, time, file = node.function, session.time, str(session.scratch / "game.pong")
    await time("`getMatches`", fn("voting/getMatches"), fn("voting/getMatches", limit=1000, all=True))
    await time("`getStandings`", fn("voting/getStandings"), fn("voting/getStandings", all=True))
    await session.time_page("The lobby, with its results", node.url("/"), ".standings")
    await _replay(session, node, size // 2)
    await time("`export`", node.command("export", "--offline", "--out", file), calls=1)
    await time("`verify`", command("verify", file), calls=1)

    async def has_all(newcomer: Watched) -> bool:
        standings = await newcomer.library.call("voting", "getStandings")
        return bool(standings) and min(row["played"] for row in standings[:8]) >= played

    played = min(row["played"] for row in (await node.library.call("voting", "getStandings"))[:8])
    await _newcomer(session, node, "every result", has_all)


async def games(session: Session, size: int) -> None:
    node = await session.node(like=await asyncio.to_thread(folders.games, size))
    fn, time = node.function, session.time
    await time("`listGames`, the lobby's HTML", fn("lobby/listGames"), node.get("/"))
    await time(
        "`getMatches`, `getStandings` of all",
        fn("voting/getMatches", all=True),
        fn("voting/getStandings", all=True),
    )
    await session.time_page("The lobby, with its results", node.url("/"), ".standings")
    listed = iter(await node.library.call("lobby", "listGames"))
    await time(
        "Opening another, `createGame`",
        lambda: node.get(f"/game/{next(listed)['game']}/state")(),
        fn("lobby/createGame"),
    )
    await time("`games`", node.command("games"), calls=2)


async def members(session: Session, size: int) -> None:
    node = await session.node(like=await asyncio.to_thread(folders.members, size))
    fn, time = node.function, session.time
    await time("`getMembers`", fn("network/getMembers"))
    await time("`members`", node.command("members"), calls=2)
    await session.time_page(
        "The Members list", node.url("/"), f"#member-list > :nth-child({size})", "#open-members"
    )
    members = await node.library.call("network", "getMembers")
    keys = (member["agentHash"] for member in members if not member["you"])
    await time(
        "`removeMembers`, `renewInvite`, `addSteward`",
        lambda: fn("network/removeMembers", agentHashes=[next(keys)])(),
        fn("network/renewInvite"),
        lambda: fn("network/addSteward", agentHash=next(keys))(),
    )
    node.process.invite = (await node.library.get("/node"))["invite"]

    async def has_all(newcomer: Watched) -> bool:
        return len(await newcomer.library.call("network", "getMembers")) > len(members) - CALLS

    await _newcomer(session, node, "every member", has_all)


async def chat(session: Session, size: int) -> None:
    node = await session.node(like=await asyncio.to_thread(folders.chat, size))
    fn, time = node.function, session.time
    await time("`getMessages`, a page's recent chat", fn("chat/getMessages"), node.get("{game}/chat"))
    await time("`getLinks` of every line", fn("anchors/getLinks", anchorType="chat"), calls=1)
    tags = (
        fn("anchors/anchors", anchorType="tags"),
        fn("anchors/exists", anchorType="tags", anchorText="none"),
    )
    await time("`anchors`, `exists`, among a tenth as many", *tags)

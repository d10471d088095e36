"""Starts some nodes on loopback, each with bots, and prints a page to watch them on."""

import argparse
import asyncio
import signal
import sys
import time
from contextlib import AsyncExitStack, suppress

from panoptipong import Client, NodeError, Refused, launch

MAX_NODES = 100  # Each is a process of about 50 MB.
REPORT_EVERY_S = 5.0


async def start(stack: AsyncExitStack, arguments: argparse.Namespace) -> list[Client]:
    nodes: list[Client] = []
    for _ in range(arguments.nodes):
        node = await stack.enter_async_context(
            launch(nodes[0].invite) if nodes else launch(rules=arguments.rules)
        )
        if nodes:
            await node.until(lambda state: state["status"]["link"] == "live")
        nodes.append(node)
        for _ in range(arguments.bots):
            await node.add_bot(arguments.bot)
    return nodes


async def summary(nodes: list[Client]) -> str:
    states, players = [], 0
    for node in nodes:
        with suppress(NodeError):  # Killing one is a fair experiment.
            states.append(await node.call("voting", "getState"))
            players = players or len(await node.call("voting", "getPlayers"))
    if not states:
        raise NodeError("Every node has ended.")
    first, together = states[0], sum(state["rally"] == states[0]["rally"] for state in states)
    return (
        f"Match {first['match'] + 1}, {first['scoreL']}-{first['scoreR']}; "
        f"{players} players; {together} of {len(states)} nodes in this rally"
    )


async def run(arguments: argparse.Namespace) -> None:
    async with AsyncExitStack() as stack:
        nodes = await start(stack, arguments)
        page = f"{nodes[0].url}/game/{nodes[0].game}"
        print(f"Watch:  {page}/screen\nPlay:   {page}")
        print(f"Invite: {nodes[0].invite}\nCtrl-C stops all {len(nodes)} nodes.", flush=True)
        end = time.monotonic() + arguments.seconds
        while (left := end - time.monotonic()) > 0:
            await asyncio.sleep(min(left, REPORT_EVERY_S))
            print(await summary(nodes), flush=True)


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("scripts/swarm", description=__doc__)
    parser.add_argument("nodes", nargs="?", type=int, default=6, metavar="N", help="how many (default: 6)")
    parser.add_argument("--bots", type=int, default=1, help="bots on each node (default: 1)")
    parser.add_argument("--bot", default="human", metavar="NAME", help="easy, human (the default) or strong")
    parser.add_argument("--rules", default="live", metavar="NAME_OR_FILE")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="stop after so long")
    arguments = parser.parse_args(argv)
    if not 1 <= arguments.nodes <= MAX_NODES:
        parser.error(f"N is from 1 to {MAX_NODES}; for more, use `panoptipong sim`")
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        with suppress(KeyboardInterrupt):
            asyncio.run(run(arguments))
    except (Refused, NodeError) as error:
        sys.exit(error.args[-1])
    return 0


if __name__ == "__main__":
    sys.exit(main())

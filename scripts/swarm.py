"""Starts some nodes on loopback, each with bots, and prints a page to watch them on."""

import argparse
import signal
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from scripts.nodes import NodeProcess, Refused, wait_until

MAX_NODES = 100  # Each is a process of about 50 MB.
REPORT_EVERY_S = 5.0


def start(stack: ExitStack, arguments: argparse.Namespace) -> list[NodeProcess]:
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="panoptipong-swarm-")))
    nodes: list[NodeProcess] = []
    for number in range(arguments.nodes):
        joining = [nodes[0].invite] if nodes else ["--rules", arguments.rules]
        nodes.append(node := stack.enter_context(NodeProcess(folder / str(number), *joining)))
        wait_until(lambda: number == 0 or node.get("state")["status"]["link"] == "live")  # noqa: B023
        for _ in range(arguments.bots):
            node.post("/bots/add", bot=arguments.bot)
    return nodes


def summary(nodes: list[NodeProcess]) -> str:
    running = [node for node in nodes if node.process.poll() is None]
    if not running:
        raise RuntimeError("Every node has ended.")
    states = [node.call("getState") for node in running]
    first, together = states[0], sum(state["rally"] == states[0]["rally"] for state in states)
    return (
        f"Match {first['match'] + 1}, {first['scoreL']}-{first['scoreR']}; "
        f"{len(running[0].call('getPlayers'))} players; {together} of {len(running)} nodes in this rally"
    )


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
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        try:
            nodes = start(stack, arguments)
            print(f"Watch:  {nodes[0].game_url}/screen\nPlay:   {nodes[0].game_url}")
            print(f"Invite: {nodes[0].invite}\nCtrl-C stops all {len(nodes)} nodes.", flush=True)
            end = time.monotonic() + arguments.seconds
            while (left := end - time.monotonic()) > 0:
                time.sleep(min(left, REPORT_EVERY_S))
                print(summary(nodes), flush=True)
        except (Refused, RuntimeError, OSError) as error:
            sys.exit(str(error.args[-1]).strip())
    return 0


if __name__ == "__main__":
    sys.exit(main())

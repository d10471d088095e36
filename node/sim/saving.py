"""A simulated game as a game file."""

from io import BytesIO

from node.archive.export import write_game
from node.archive.fetch import fetch_history
from node.sim.cluster import Machine


async def game_file(machine: Machine) -> bytes:
    """As `export` would write it there: with whatever more of the game the node's peers hold."""
    node, game = machine.node, machine.runner.id
    await machine.context.run(node.tasks.spawn, fetch_history(node.network, node.replica, node.tasks, game))
    node.replica.commit()
    write_game(machine.store, game, node.clock.now(), out := BytesIO(), lambda *progress: None)
    return out.getvalue()

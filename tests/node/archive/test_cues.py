"""A game that hosts ran is replayed and verified as it was played."""

import asyncio
from dataclasses import replace

from crdt.pong.rules import LIVE, UNIT
from node.runner.phase import Phase
from node.sim.cluster import Cluster, until
from node.sim.loop import run_virtually
from tests.node.archive.helpers import result_of, saved
from tests.node.sim.helpers import add_bots, call, gather, stop_play

RULES = replace(LIVE, v_ball=3 * UNIT, points=50, limit_ms=6000)


def test_verify_obeys_the_cues_of_the_founder_and_of_a_steward(tmp_path):
    async def play():
        founder, steward = machines = await gather(Cluster(latency_ms=20), 2, RULES)
        await founder.game.call("network", "addSteward", {"agentHash": steward.node.agent.hex()})
        await until(lambda: steward.game.show.leads)
        add_bots(machines)
        await founder.game.show.hold()
        await asyncio.sleep(4)
        began = founder.state.now
        await steward.game.show.start(1000)
        for host in machines:
            await asyncio.sleep(1.7)
            await host.game.show.pause()
            await asyncio.sleep(0.5)
            await host.game.show.start(0)
        await until(lambda: founder.game.show.stage().phase is Phase.RESULT)
        await asyncio.sleep(2)
        (match,) = await call(founder, "getMatches")
        assert (match["match"], match["started"] > began) == (0, True)
        outline = await founder.api.replays(founder.game).outline(0)
        assert (outline["whole"], len(outline["points"])) == (True, match["scoreL"] + match["scoreR"])
        await founder.game.show.start(3000)
        await asyncio.sleep(1)
        await steward.game.show.hold()  # Before that match's first serve.
        await asyncio.sleep(3)
        await stop_play(machines)
        founder.node.replica.commit()
        saved(founder.store, founder.runner.id, founder.state.now, tmp_path / "game")
        return match, founder.state.digest(), founder.state.position().mark.depth

    match, digest, depth = run_virtually(play())
    result = result_of(tmp_path / "game")
    assert (result["digest"], [one["id"] for one in result["matches"]]) == (digest, [match["id"]])
    assert result["marks"] == {"replayed": depth, "settledDifferently": 0, "withoutVotes": 0}

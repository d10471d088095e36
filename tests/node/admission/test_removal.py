"""Stewards, removal and renewal among real nodes, in virtual time."""

import asyncio
import logging
import sqlite3
from dataclasses import replace

import pytest

from node.admission.credentials import Admission
from node.admission.stewardship import STEWARDSHIP
from node.invite import Invite
from node.net.link import Message
from node.sim.cluster import Cluster, until
from node.storage.store import Store
from tests.conftest import virtually
from tests.node.admission.helpers import (
    hears,
    invite_of,
    key,
    members,
    network,
    notice,
    refused,
    remove,
    settle,
    start_with,
)
from tests.node.archive.helpers import SHORT_MATCHES, result_of, saved
from tests.node.sim.helpers import add_bots, call, cut_off, gather, stop_play

MONTH_MS = 31 * 24 * 3_600_000


def heal(cluster):
    cluster.network.blocked = lambda *_: False


@virtually
async def test_the_list_has_every_key_with_its_name_and_seats_in_order_of_arrival():
    cluster = Cluster(1, 10)
    ann, ben = await gather(cluster, 2)
    await call(ben, "register", name="Ben")
    await settle()
    ben.quit()
    await members(ann)
    troll = cluster.add()
    troll.world.skew_ms = -MONTH_MS
    troll.start(game=ann.runner.id).node.clock.trusted = True  # So it signs in a month before the others.
    await settle()
    troll.quit()
    troll.world.skew_ms = 0
    troll.start(ann)
    await until(lambda: troll.game.ready)
    for _ in range(3):
        troll.add_bot("human")
    await asyncio.sleep(200)
    listed = await members(ann)
    assert list(listed) == [key(ann), key(ben), key(troll)]
    facts = [(m["steward"], m["you"], m["online"], m["seats"]) for m in listed.values()]
    assert facts == [(True, True, True, 0), (False, False, False, 0), (False, False, True, 3)]
    assert listed[key(ben)]["name"] == "Ben"


@virtually
async def test_a_removed_node_gets_nothing_and_is_told_and_the_others_keep_their_links(caplog):
    cluster = Cluster(2, 20)
    ann, ben, troll = await gather(cluster, 3)
    link = ann.node.wire.links[ben.node.wire.peer]
    await remove(ann, troll)
    await until(lambda: "removed" in notice(troll) and not troll.node.wire.links, 1)
    assert "lets nobody in" in troll.api.invites.caveat()
    assert not await hears(troll, ben, 60)
    assert not await hears(ben, troll)
    assert await hears(ben, ann)
    assert not link.closed
    assert set(await members(ben)) == {key(ann), key(ben)}
    assert [r.message for r in caplog.records if r.levelno >= logging.WARNING] == [notice(troll)]


@virtually
async def test_a_removed_key_stays_out_after_restarts_and_with_the_new_invite():
    cluster = Cluster(3, 20)
    ann, troll = await gather(cluster, 2)
    new = await remove(ann, troll)
    for machine in (ann, troll):
        machine.crash()
    ann.start()
    troll.store = Store()
    start_with(troll, new)
    await until(lambda: "removed" in notice(troll), 3)
    assert not await hears(troll, ann)


@virtually
async def test_the_old_invite_admits_nobody_and_the_new_one_needs_no_steward():
    cluster = Cluster(4, 20)
    ann, ben = await gather(cluster, 2)
    old = invite_of(ben)
    await network(ann, "renewInvite")
    await settle()
    ann.quit()
    late = start_with(cluster.add(), old)
    await until(lambda: "withdrawn" in notice(late), 2)
    await asyncio.sleep(60)
    assert not late.game.found
    late.quit()
    start_with(late, invite_of(ben))
    await until(lambda: late.game.ready, 3)
    assert not notice(late)
    assert await hears(late, ben)


@virtually
async def test_a_friend_away_for_a_month_comes_back_through_a_newcomer():
    cluster = Cluster(5, 20)
    ann, friend, troll = await gather(cluster, 3)
    said = bytes.fromhex(await friend.game.call("chat", "say", {"text": "Back soon"}))
    await settle()
    friend.quit()
    await remove(ann, troll)
    for _ in range(30):  # More records than one page lists.
        new = (await network(ann, "renewInvite"))["invite"]
    newcomer = start_with(cluster.add(), new)
    await until(lambda: newcomer.game.ready)
    await settle()
    ann.quit()
    cluster.skipped_ms += MONTH_MS
    await asyncio.sleep(10)
    friend.start(newcomer)
    await until(lambda: newcomer.node.wire.peer in friend.node.wire.links, 10)
    assert await hears(friend, newcomer)
    assert friend.store.has(said)
    assert Invite.parse(invite_of(friend)).password == Invite.parse(new).password
    assert not await hears(troll, friend)


@virtually
async def test_a_seatless_node_stays_in_and_restarts_with_its_old_invite():
    cluster = Cluster(6, 20)
    ann, troll = await gather(cluster, 2)
    old = invite_of(ann)
    server = start_with(cluster.add(), old)
    await until(lambda: server.game.ready)
    await settle()
    server.quit()
    new = await remove(ann, troll)
    for _ in range(2):
        start_with(server, old)
        await until(lambda: Invite.parse(invite_of(server)).password == Invite.parse(new).password, 3)
        assert await hears(server, ann)
        server.crash()


@virtually
async def test_one_whom_the_steward_never_saw_needs_only_the_new_invite():
    cluster = Cluster(7, 20)
    ann, ben, troll = await gather(cluster, 3)
    cut_off(cluster, ann)
    unseen = cluster.join(ben)
    await until(lambda: unseen.game.ready)
    said = bytes.fromhex(await unseen.game.call("chat", "say", {"text": "Hello"}))
    await remove(ann, troll)
    await settle()
    heal(cluster)
    await until(lambda: "withdrawn" in notice(unseen))
    await settle()
    new = (await network(ann, "renewInvite"))["invite"]  # Its signing in has reached the steward by now.
    await settle()
    assert key(unseen) not in await members(ann)
    unseen.quit()
    start_with(unseen, new)
    assert await hears(unseen, ann)
    assert unseen.store.has(said)
    await settle()
    unseen.quit()
    await network(ann, "renewInvite")
    assert await hears(unseen.start(), ann)


@virtually
async def test_an_invite_forged_by_a_removed_node_gets_it_nothing():
    cluster = Cluster(8, 20)
    ann, ben, troll = await gather(cluster, 3)
    await remove(ann, troll)
    await settle()
    spare = cluster.add()
    forged = Invite(cluster.secret, ann.runner.id, (spare.address,), bytes.fromhex(key(spare)), bytes(16))
    start_with(spare, str(replace(forged, addresses=())))
    ben.quit()
    start_with(ben, str(forged))
    await settle()
    assert await hears(ben, ann)
    assert not spare.game.found
    assert ben.node.members.founder == ann.node.agent


@virtually
async def test_only_stewards_act_and_only_the_founder_names_or_removes_them():
    cluster = Cluster(9, 20)
    ann, ben, cat, dan = await gather(cluster, 4)
    assert await refused(remove(ben, dan)) == "Forbidden"
    assert await refused(network(ben, "renewInvite")) == "Forbidden"
    assert await refused(network(ben, "addSteward", agentHash=key(ben))) == "Forbidden"
    for machine in (ben, cat, cat):
        assert await network(ann, "addSteward", agentHash=key(machine)) is True
    await settle()
    for steward in (ann, cat):
        assert await refused(remove(ben, steward, dan)) == "Forbidden"
    assert await refused(remove(ann, ann)) == "BadRequest"
    assert await refused(remove(ann, cluster.add())) == "NotFound"
    assert await refused(network(ann, "removeMembers", agentHashes=[])) == "BadRequest"
    assert await refused(network(dan, "setFounder", agentHash=key(dan))) == "Forbidden"
    assert len(await members(ann)) == 4
    first, second = await asyncio.gather(remove(ben, dan), remove(ben, dan))
    assert first == second
    await remove(ann, cat)
    await settle()
    assert await refused(remove(cat, ben)) == "Forbidden"
    assert set(await members(ben)) == {key(ann), key(ben)}


@virtually
async def test_what_a_steward_does_after_its_own_removal_is_void():
    cluster = Cluster(10, 20)
    ann, ben, rogue, cat = await gather(cluster, 4)
    await network(ann, "addSteward", agentHash=key(rogue))
    await settle()
    cut_off(cluster, rogue, cat)
    await remove(ann, rogue)
    await remove(rogue, ben)
    await until(lambda: cat.node.stewardship.is_removed(ben.node.agent))
    heal(cluster)
    await until(lambda: "removed" in notice(rogue), 60)
    assert await hears(ben, cat, 60)
    assert Invite.parse(invite_of(cat)).password == Invite.parse(invite_of(ann)).password


@virtually
async def test_the_founder_can_undo_what_a_steward_did():
    cluster = Cluster(11, 20)
    ann, ben, rogue = await gather(cluster, 3)
    await network(ann, "addSteward", agentHash=key(rogue))
    await settle()
    await remove(rogue, ben)
    await until(lambda: "removed" in notice(ben))
    await remove(ann, rogue, undo=True)
    assert await hears(ben, ann)
    await until(lambda: not notice(ben), 1)


@virtually
async def test_after_two_removals_apart_no_invite_works_until_a_steward_has_seen_both():
    cluster = Cluster(12, 20)
    ann, ben, left, right, one, other = await gather(cluster, 6)
    await network(ann, "addSteward", agentHash=key(ben))
    await settle()
    cut_off(cluster, ann, left, other)
    await remove(ann, one)
    await remove(ben, other)
    await settle()
    leaked = invite_of(other)
    ann.quit()
    ben.quit()
    heal(cluster)
    await until(lambda: "steward" in left.api.invites.caveat(), 60)
    spare = start_with(cluster.add(), leaked, left, right)
    await until(lambda: "withdrawn" in notice(spare))
    assert await hears(left, right)
    ben.start()
    await until(lambda: "steward" not in left.api.invites.caveat())
    assert await hears(start_with(cluster.add(), invite_of(left)), right)


@virtually
async def test_one_member_cannot_make_another_believe_that_it_was_removed():
    cluster = Cluster(13, 20)
    ann, ben, _, liar = await gather(cluster, 4)
    liar.node.stewardship.is_removed = lambda agent: agent == ben.node.agent
    liar.node.gate._review()
    await settle()
    assert liar.node.wire.peer in ben.node.wire.kept_out
    assert not notice(ben)
    assert await hears(ben, ann)


@virtually
async def test_a_removal_that_cannot_be_saved_does_not_happen():
    cluster = Cluster(14, 20)
    ann, troll = await gather(cluster, 2)
    await settle()
    ann.store.db.set_authorizer(lambda what, *_: sqlite3.SQLITE_DENY * (what == sqlite3.SQLITE_INSERT))
    assert await refused(remove(ann, troll)) == "StorageFailed"
    ann.store.db.set_authorizer(None)
    assert await hears(troll, ann)


@virtually
async def test_an_older_network_gains_its_founder_and_keeps_those_who_have_not_upgraded(caplog):
    cluster = Cluster(15, 20)
    ann, ben, slow, troll = everyone = await gather(cluster, 4)
    await call(slow, "register", name="Slow")
    await settle()
    await troll.game.call("lobby", "createGame", {})
    await settle()
    await slow.game.call("chat", "say", {"text": "Read before the seats, but said later"})
    await settle()
    for machine in everyone:
        machine.quit()
        machine.store.delete(b"\xff" * 20)
        for name in (STEWARDSHIP, "signed in", "members"):
            machine.store.db.execute("DELETE FROM settings WHERE name = ?", (name,))
        machine.store.commit()
    for machine in (ann, ben, troll):
        machine.start()
    await settle()
    listed = await members(ben)
    assert [agent for agent, member in listed.items() if member["steward"]] == [key(ann)]
    assert listed[key(slow)]["name"] == "Slow"
    assert listed[key(slow)]["firstSeen"] < listed[key(troll)]["firstSeen"]
    await network(ben, "setFounder", agentHash=key(troll))
    await until(lambda: f"members founder {key(ann)}" in caplog.text)
    await network(ben, "setFounder", agentHash=key(ann))
    await remove(ann, troll)
    assert await hears(slow.start(), ben)
    assert not await hears(troll, ben)


@virtually
async def test_a_result_outlives_a_removed_player_and_the_file_agrees_with_the_node(tmp_path):
    cluster = Cluster(16, 10)
    ann, ben, troll = everyone = await gather(cluster, 3, SHORT_MATCHES)
    add_bots([ann, troll])
    while not (played := await call(ben, "getMatches")) or not played[-1]["ranked"]:
        await asyncio.sleep(1)
    ann.runner.seats.pause()
    ann.runner.bots.remove(next(iter(ann.runner.bots.bots)))
    troll.add_bot("human")
    while not any(
        {p["agentHash"] for p in m["players"]} == {key(troll)} for m in await call(ben, "getMatches")
    ):
        await asyncio.sleep(1)
    await remove(ann, troll)
    await stop_play(everyone)
    kept = await call(ben, "getMatches")
    assert played[-1]["id"] in [match["id"] for match in kept]
    assert [row["agentHash"] for row in await call(ben, "getStandings")] == [key(ann)]
    outline = await ben.api.replays(ben.game).outline(bytes.fromhex(played[-1]["id"]))
    assert outline["whole"]
    ben.node.replica.commit()
    file = result_of(saved(ben.store, ben.runner.id, ben.node.clock.now(), tmp_path / "game"))
    assert (file["removed"], file["digest"]) == ([key(troll)], ben.state.digest())
    assert {match["id"] for match in file["matches"]} == {match["id"] for match in kept}


@virtually
async def test_those_who_are_out_cannot_tell_a_member_that_it_is():
    cluster = Cluster(17, 20)
    ann, ben = await gather(cluster, 2)
    old = invite_of(ben)
    await network(ann, "renewInvite")
    await settle()
    unknown = str(replace(Invite.parse(old), password=bytes(16)))
    for _ in range(3):
        liar = start_with(cluster.add(), unknown)
        liar.node.stewardship.admission = lambda agent, tickets: Admission.REMOVED
    await settle()
    assert not notice(ben)
    for machine in [*cluster.running[2:], ben]:
        machine.quit()
    spare = start_with(cluster.add(), old, ann)
    await until(lambda: notice(spare))
    await settle()
    assert not notice(ann)


@virtually
async def test_a_peer_that_withholds_the_new_password_delays_nothing():
    cluster = Cluster(18, 20)
    ann, miser, ben = await gather(cluster, 3)
    ben.quit()
    new = (await network(ann, "renewInvite"))["invite"]
    await settle()
    answer = miser.node.rpc.handlers[Message.RECORDS]
    miser.node.rpc.handlers[Message.RECORDS] = lambda link, args: [answer(link, args)[0], []]
    cut_off(cluster, ann)
    ben.start()
    await settle()
    heal(cluster)
    await until(lambda: Invite.parse(invite_of(ben)).password == Invite.parse(new).password, 40)


@virtually
async def test_a_steward_who_acts_as_soon_as_it_starts_keeps_those_who_came_and_went_meanwhile():
    cluster = Cluster(19, 20)
    ann, ben, troll = await gather(cluster, 3)
    await settle()
    ann.quit()
    friend = cluster.join(ben)
    await settle()
    friend.crash()
    await remove(ann.start(), troll)
    await settle()
    assert await hears(friend.start(), ann)


@virtually
async def test_a_change_reads_none_of_the_earlier_ones_again(monkeypatch):
    founder = Cluster().found()
    for _ in range(3):
        await network(founder, "renewInvite")
    monkeypatch.setattr("node.admission.stewardship.read_record", lambda *_: pytest.fail("read again"))
    await network(founder, "renewInvite")
    assert len(founder.node.stewardship.authority.changes) == 4

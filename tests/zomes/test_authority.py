"""What stewards' records come to, whoever signed what without seeing what."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nacl.signing import SigningKey

from crdt.codec import Invalid
from zomes.network.authority import authority_of
from zomes.network.records import read_record, sign_change, sign_naming

NETWORK = bytes(20)
KEYS = [SigningKey(bytes([n]) * 32) for n in range(7)]
AGENTS = [bytes(key.verify_key) for key in KEYS]
FOUNDER, STRANGER = 0, 3
NAMINGS = [sign_naming(KEYS[FOUNDER], NETWORK, AGENTS[n]) for n in (1, 2)]


@st.composite
def histories(draw):
    """Each change is made in sight of some of the earlier ones, by a steward or a pretender."""
    changes = []
    for number in range(draw(st.integers(1, 6))):
        parents = [change.id for change in changes if draw(st.booleans())]
        removed = draw(st.sets(st.sampled_from(AGENTS), max_size=2))
        author = KEYS[draw(st.integers(FOUNDER, STRANGER))]
        changes.append(sign_change(author, NETWORK, parents, bytes([number]), removed, set(AGENTS) - removed))
    return changes


@given(histories(), st.randoms(use_true_random=False))
def test_any_order_gives_one_answer_which_is_safe_to_pass_on(changes, random):
    records = NAMINGS + changes
    authority = authority_of(AGENTS[FOUNDER], records)
    assert authority == authority_of(AGENTS[FOUNDER], random.sample(records * 2, 2 * len(records)))
    assert authority == authority_of(AGENTS[FOUNDER], authority.records.values())
    assert authority.lists(AGENTS[FOUNDER])
    assert all(record.author != AGENTS[STRANGER] for record in authority.records.values())
    assert not any(map(authority.lists, authority.removed))
    founders = {key for c in authority.changes if c.author == AGENTS[FOUNDER] for key in c.removed}
    assert founders - {AGENTS[FOUNDER]} <= authority.removed
    assert authority.stewards == set(AGENTS[:3]) - (founders - {AGENTS[FOUNDER]})


def test_a_change_whose_parent_is_withheld_waits():
    first = sign_change(KEYS[0], NETWORK, [], b"1", [], AGENTS)
    second = sign_change(KEYS[0], NETWORK, [first.id], b"2", [], AGENTS)
    third = sign_change(KEYS[0], NETWORK, [second.id], b"3", [], AGENTS)
    assert authority_of(AGENTS[0], [first, third]).heads == (first,)
    assert authority_of(AGENTS[0], [first, second, third]).heads == (third,)


@pytest.mark.parametrize(
    ("raw", "network"),
    [(NAMINGS[0].raw, b"x" * 20), (bytes(64) + NAMINGS[0].raw[64:], NETWORK), (NAMINGS[0].raw[:-1], NETWORK)],
)
def test_a_record_of_another_network_or_forged_or_cut_short_is_refused(raw, network):
    with pytest.raises(Invalid):
        read_record(raw, network)

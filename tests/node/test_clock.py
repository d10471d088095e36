from random import Random

from node.clock import Clock

HOUR = 3_600_000


def trusted_clock():
    clock = Clock(lambda: 10 * HOUR)
    clock.trusted = True
    return clock


def test_a_newcomer_adopts_even_an_earlier_clock():
    clock = Clock(lambda: 10 * HOUR)
    clock.sample(b"a", 7 * HOUR, 7 * HOUR, 20)
    assert (clock.now(), clock.trusted) == (7 * HOUR + 10, True)


def test_one_fast_peer_does_not_drag_the_others():
    clock = trusted_clock()
    clock.sample(b"a", 10 * HOUR, 10 * HOUR, 0)
    clock.sample(b"b", 15 * HOUR, 15 * HOUR, 0)
    assert clock.now() == 10 * HOUR


def test_of_two_nodes_the_earlier_gives_way():
    earlier, later = trusted_clock(), trusted_clock()
    earlier.sample(b"a", 11 * HOUR, 11 * HOUR, 0)
    later.sample(b"a", 9 * HOUR, 9 * HOUR, 0)
    assert (earlier.now(), later.now()) == (11 * HOUR, 10 * HOUR)


def test_uneven_delays_do_not_ratchet_it_upwards():
    clocks, random = [trusted_clock(), trusted_clock()], Random(1)
    for _ in range(1000):
        clocks.reverse()
        there, back = random.randrange(200), random.randrange(200)
        clocks[0].sample(b"a", clocks[1].now() - back, clocks[1].now() - back, there + back)
    assert [clock.now() for clock in clocks] == [10 * HOUR] * 2


def test_an_answer_that_waited_out_a_stall_does_not_set_the_clock_back():
    wall = [10 * HOUR]
    clock = Clock(lambda: wall[0])
    clock.trusted = True
    clock.notice_jump(0)
    wall[0] += 11_000
    clock.notice_jump(11)
    clock.sample(b"a", 10 * HOUR, 10 * HOUR, 11_000)
    assert (clock.now(), clock.trusted) == (wall[0], False)

"""The training environments, against their own APIs' checks and against a real node."""

import asyncio
import pickle
import subprocess
import sys

import pytest

from crdt.pong.rules import rules_from_settings
from crdt.pong.sight import look
from panoptipong import DOWN, POLICIES, STAY, UP, GoTo
from tests.conftest import virtually
from tests.zomes.test_functions import seated
from zomes.api.game import SeatKind

gymnasium = pytest.importorskip("gymnasium", reason="the rl extra is not installed")
ID = "panoptipong:Panoptipong-v0"
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def parallel_env(**options):
    import panoptipong

    return panoptipong.env.parallel_env(**options)


def episode(policy, seed=1, **options):
    """The rewards, and the last info."""
    env, rewards, over = gymnasium.make(ID, **options), [], False
    env.reset(seed=seed)
    while not over:
        observation, reward, terminated, truncated, info = env.step(policy(env.unwrapped.sight()))
        assert observation in env.observation_space
        rewards.append(reward)
        over = terminated or truncated
    return rewards, info


@pytest.mark.parametrize("options", [{}, {"rules": "classic", "teammates": 2, "delay": 3, "side": "R"}])
def test_gymnasium_accepts_it(options):
    from gymnasium.utils.env_checker import check_env

    check_env(gymnasium.make(ID, render_mode="rgb_array", **options).unwrapped)


def test_pettingzoo_accepts_it():
    from pettingzoo.test import parallel_api_test, parallel_seed_test

    parallel_api_test(parallel_env(seats=(5, 5), rules={"points": 2}), num_cycles=1000)
    parallel_seed_test(lambda: parallel_env(seats=(2, 0), bots={"R": "human"}, delay=1))


def test_it_is_found_when_the_library_was_imported_first():
    source = f"import panoptipong, gymnasium; gymnasium.make({ID!r}).reset()"
    subprocess.run([sys.executable, "-c", source], check=True)


@pytest.mark.parametrize("side", "LR")
def test_a_policy_runs_unchanged_and_is_rewarded_for_its_points(side):
    rewards, info = episode(POLICIES["strong"], opponent="easy", side=side, rules={"points": 3})
    assert (sum(rewards), info["points"], info["other_points"]) == (3, 3, 0)
    rewards, info = episode(lambda sight: UP, opponent=lambda sight: GoTo(sight.landing()), side=side)
    assert (sum(rewards), info["other_points"]) == (-10, 10)


def test_a_seed_decides_the_match_and_an_endless_one_is_cut_short():
    runs = [episode(POLICIES["human"], seed, max_turns=1500)[0] for seed in (1, 1, 2)]
    assert runs[0] == runs[1] != runs[2]
    assert len(runs[0]) == 1500


@pytest.mark.parametrize(
    ("options", "steps"),
    [({}, [1, 2, 3]), ({"delay": 2}, [0, 0, 1]), ({"teammates": [lambda sight: STAY]}, [0.5, 1, 1.5])],
)
def test_a_move_is_delayed_and_shared_as_asked(options, steps):
    env = gymnasium.make(ID, **options)
    env.reset(seed=0)
    for step in steps:
        env.step(DOWN)
        assert env.unwrapped.sight().paddle == pytest.approx(50 + 1.9 * step)


def test_the_picture_shows_the_ball_and_the_paddles():
    env = gymnasium.make(ID, render_mode="rgb_array", rules={"team_colours": ["red", "green"]})
    env.reset(seed=0)
    picture, sight = env.render(), env.unwrapped.sight()
    rows, columns = (picture == 255).all(axis=2).nonzero()
    assert rows.mean() / len(picture) == pytest.approx(sight.ball_y / sight.height, abs=0.02)
    assert columns.mean() / len(picture[0]) == pytest.approx(sight.ball_x / sight.width, abs=0.02)
    assert [bytes(picture[len(picture) // 2, end]).hex() for end in (0, -1)] == ["ff4d4d", "3ddc84"]


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: gymnasium.make(ID, opponent="nobody"), "easy, human, strong"),
        (lambda: gymnasium.make(ID, rules="fast"), "No rules called"),
        (lambda: gymnasium.make(ID, teammates=-1), "teammates must be"),
        (lambda: gymnasium.make(ID, delay=0.5), "delay must be"),
        (lambda: episode(lambda sight: 3), "An action is"),
        (lambda: episode(lambda sight: 0, opponent=lambda sight: 2), "a bot must return"),
        (lambda: parallel_env(seats=5), "such as"),
        (lambda: parallel_env(bots={"X": "easy"}), "such as"),
        (lambda: parallel_env().step({}), "call reset"),
    ],
)
def test_a_bad_argument_gets_one_line(attempt, words):
    with pytest.raises(ValueError, match=words) as raised:
        attempt()
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize("base", ["live", "classic"])
@virtually
async def test_the_same_moves_give_the_same_court_as_a_node(base):
    """Three seats of a node play a whole match, and the environment follows them."""
    settings = {"base": base, "turn_ms": 50, "v_ball": 4, "paddle_height": 24, "v_paddle": 1.9, "points": 3}
    rules = rules_from_settings(settings)
    _, (machine,) = await seated(1, rules)
    runner, seats = machine.node.current, {"L_0": "owner", "R_0": "second", "L_1": "third"}
    for agent, seat in list(seats.items())[1:]:
        assert await runner.seats.join(seat, seat, SeatKind.GUEST, "LR".index(agent[0])) == agent[0]
    await asyncio.sleep(1)
    env, game, compared = parallel_env(seats=(2, 1), rules=settings), runner.game(), []

    def follow():
        """Called just before the node signs for the turn after `last`."""
        last = game.turn if rules.live else game.turn - 1
        if not compared:
            env.reset(seed=1, options={"game": runner.id.hex(), "turn": last})
        if (sight := env.sight("L_0")).time == last * rules.turn_ms / 1000:
            real = look(rules, game.position(last).court, 0, last * rules.turn_ms, sight.random, sight.memory)
            compared.append((real, sight))
            moves = {agent: POLICIES["human"](env.sight(agent)) for agent in env.agents}
            for agent, move in moves.items():
                runner.seats.hold(seats[agent], move)
            if moves:
                follow.infos = env.step(moves)[-1]

    runner.watchers.add(follow)
    runner.seats.hold("owner", None)
    runner.on_tick.append(follow)
    while not compared or env.agents:
        await asyncio.sleep(0.5)
    await asyncio.sleep(0.5)
    assert [real for real, _ in compared] == [followed for _, followed in compared]
    assert game.view().score == (follow.infos["L_0"]["points"], follow.infos["R_0"]["points"])
    assert len({sight.ball_vx for _, sight in compared}) > 1 and len(compared) > 100


def test_a_pickled_environment_plays_on_as_the_first_does():
    env = parallel_env(seats=(2, 0), bots={"R": "human"}, delay=2)

    def play(env):
        for _ in range(200):
            env.step({agent: POLICIES["easy"](env.sight(agent)) for agent in env.agents})
        sight = env.sight("L_0")
        return sight.ball_x, sight.ball_y, sight.paddle, sight.other_paddle

    env.reset(seed=1)
    play(env)
    assert play(pickle.loads(pickle.dumps(env))) == play(env)


def test_options_may_be_numpy_integers_as_in_a_search_over_them():
    two = pytest.importorskip("numpy").int64(2)
    assert episode(lambda _: STAY, teammates=two, delay=two, max_turns=two)[0] == [0, 0]


def test_a_wrong_game_or_agent_is_named():
    with pytest.raises(ValueError, match="40 hexadecimal digits; not 'zz'"):
        parallel_env().reset(options={"game": "zz"})
    with pytest.raises(ValueError, match="No agent is called 'L0'"):
        parallel_env().sight("L0")

"""The PettingZoo environment: an agent in each seat."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

from gymnasium import Space
from pettingzoo import ParallelEnv

from crdt.pong.court import TEAMS
from crdt.pong.sight import Sight
from panoptipong.env import picture, spaces
from panoptipong.env.match import MAX_SEATS, MAX_TURNS, BotChoice, Match, policies_of, whole_number
from panoptipong.env.spaces import Action, Observation, choice_of, observe
from panoptipong.rules import RulesChoice, chosen_rules

Infos = dict[str, dict[str, Any]]


class ParallelPongEnv(ParallelEnv[str, Observation, Action]):  # type: ignore[misc]
    """The agents are "L_0", "L_1", "R_0" and so on. Each gets its team's reward."""

    def __init__(
        self,
        seats: Sequence[int] = (5, 5),
        rules: RulesChoice = "live",
        bots: Mapping[str, BotChoice | Sequence[BotChoice]] | None = None,
        delay: int = 0,
        max_turns: int = MAX_TURNS,
        render_mode: str | None = None,
    ) -> None:
        """`bots` take further seats on a side, as in {"R": ["human", "easy"]}."""
        if not isinstance(seats, Sequence) or len(seats) != len(TEAMS) or not any(seats):
            raise ValueError(f"seats is how many agents each side has, such as (5, 5); not {seats!r}.")
        if bots is not None and not (isinstance(bots, Mapping) and set(bots) <= set(TEAMS)):
            raise ValueError(f'bots names each side\'s bots, such as {{"R": ["human"]}}; not {bots!r}.')
        self._teams = {
            f"{TEAMS[team]}_{number}": team
            for team, count in enumerate(seats)
            for number in range(whole_number(count, "A side's seats", 0, MAX_SEATS))
        }
        seated = [bot for side, its in (bots or {}).items() for bot in policies_of(its, TEAMS.index(side))]
        self._match = match = Match(chosen_rules(rules), list(self._teams.values()), seated, delay, max_turns)
        self._random = Random()
        self.metadata = {"name": "panoptipong_v0", **picture.metadata(match, render_mode)}
        self.render_mode = render_mode
        self.possible_agents = list(self._teams)
        self.agents: list[str] = []
        self.observation_spaces = {agent: spaces.observation_space(match.rules) for agent in self._teams}
        self.action_spaces = {agent: spaces.action_space() for agent in self._teams}

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def sight(self, agent: str) -> Sight:
        """What a policy in that seat would be shown now. `step` takes whatever that returns."""
        if agent not in self._teams:
            raise ValueError(f"No agent is called {agent!r}; see env.possible_agents.")
        return self._match.sight(self.possible_agents.index(agent))

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], Infos]:
        if seed is not None:
            self._random.seed(int(seed))
        self._match.begin(self._random.getrandbits(63), options)
        self.agents = list(self.possible_agents)
        return self._observations(), self._infos()

    def step(
        self, actions: dict[str, Action]
    ) -> tuple[dict[str, Observation], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        if not self.agents:
            raise ValueError("No match is being played; call reset() first.")
        if wrong := actions.keys() ^ self._teams.keys():
            raise ValueError(f"Give one action for each of env.agents; {min(wrong)!r} is missing or unknown.")
        match, teams = self._match, self._teams
        scorer = match.play([choice_of(actions[agent]) for agent in teams])
        rewards = {a: 0.0 if scorer is None else 1.0 if scorer == team else -1.0 for a, team in teams.items()}
        cut_short = match.turns_left <= 0
        if match.over or cut_short:
            self.agents = []
        ended = dict.fromkeys(teams, match.over), dict.fromkeys(teams, cut_short)
        return self._observations(), rewards, *ended, self._infos()

    def render(self) -> picture.Picture | None:
        return picture.draw(self._match) if self.render_mode else None

    def _observations(self) -> dict[str, Observation]:
        return {agent: observe(self._match.sight(seat)) for seat, agent in enumerate(self._teams)}

    def _infos(self) -> Infos:
        return {agent: self._match.info(team) for agent, team in self._teams.items()}

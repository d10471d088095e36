"""The Gymnasium environment: one seat among bots."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import gymnasium

from crdt.pong.court import TEAMS
from crdt.pong.sight import Sight
from panoptipong.env import picture, spaces
from panoptipong.env.match import MAX_SEATS, MAX_TURNS, BotChoice, Match, policies_of, whole_number
from panoptipong.env.spaces import Action, Observation, choice_of, observe
from panoptipong.rules import RulesChoice, chosen_rules


class PongEnv(gymnasium.Env[Observation, Action]):
    """A step is a turn, and an episode a match. A point is worth 1 or -1."""

    metadata = {"render_modes": picture.MODES, "render_fps": 30}  # noqa: RUF012

    def __init__(
        self,
        opponent: BotChoice | Sequence[BotChoice] = "human",
        rules: RulesChoice = "live",
        teammates: int | BotChoice | Sequence[BotChoice] = 0,
        side: str = "L",
        delay: int = 0,
        max_turns: int = MAX_TURNS,
        render_mode: str | None = None,
    ) -> None:
        """A number of `teammates` gives so many `human` bots."""
        if side not in TEAMS:
            raise ValueError(f'side is "L" or "R", not {side!r}.')
        if isinstance(teammates, int | Real):
            teammates = ["human"] * whole_number(teammates, "teammates", 0, MAX_SEATS)
        self._team = team = TEAMS.index(side)
        bots = [*policies_of(teammates, team), *policies_of(opponent, 1 - team)]
        self._match = Match(chosen_rules(rules), [team], bots, delay, max_turns)
        self.metadata, self.render_mode = picture.metadata(self._match, render_mode), render_mode
        self.observation_space = spaces.observation_space(self._match.rules)
        self.action_space = spaces.action_space()

    def sight(self) -> Sight:
        """What a policy would be shown now. `step` takes whatever that returns."""
        return self._match.sight(0)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self._match.begin(int(self.np_random.integers(2**63)), options)
        return observe(self.sight()), self._match.info(self._team)

    def step(self, action: Action) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        match = self._match
        scorer = match.play((choice_of(action),))
        reward = 0.0 if scorer is None else 1.0 if scorer == self._team else -1.0
        return observe(match.sight(0)), reward, match.over, match.turns_left <= 0, match.info(self._team)

    def render(self) -> Any:
        return picture.draw(self._match) if self.render_mode else None

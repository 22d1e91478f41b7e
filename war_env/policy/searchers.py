"""Users' own searchers: objects with `decide(game)`."""

from typing import Any, Protocol

import numpy as np

from war_env import migrations
from war_env.choices import MAX_HISTORY
from war_env.engine.state import Array
from war_env.game.game import Game, game_of
from war_env.game.game_state import check_action, resampled
from war_env.game.state_batch import Positions
from war_env.policy.agent import Agent, require_declared_rules
from war_env.ruleset import Rules

_WORLD_ROLL = 1 << 33  # past the rolls of any search, and of slips


class Searcher(Protocol):
    def decide(self, game: Game) -> int: ...


@migrations.stored
class SearcherAgent(Agent):
    """Hands a searcher a resampled game, so that whatever it reads there, it cannot peek."""

    thread_safe = False
    history = MAX_HISTORY
    batch_limit = 64

    def __init__(self, searcher: Any, name: str) -> None:
        self.policy, self.name = searcher, name
        self.deterministic = bool(getattr(searcher, "deterministic", False))
        if getattr(searcher, "view", "counting") not in ("counting", "cards"):
            raise ValueError(f"{name} has decide, which knows what counting does; it takes no view")
        if getattr(searcher, "stateful", False):
            raise ValueError(
                f"{name} has decide, which is told of no episodes; give it act instead"
            )

    def _prepare(self, rules: Rules) -> None:
        require_declared_rules(self.name, self.policy, rules)

    def _choose(self, positions: Positions, rows: Array) -> Array:
        actions, keys = np.empty(len(rows), np.int64), positions.rolls(rows, _WORLD_ROLL)
        for index, (row, key) in enumerate(zip(rows.tolist(), keys, strict=True)):
            game = game_of(resampled(positions, row, int(positions.games["player"][row]), key))
            legal, answer = game.legal_actions(), self.policy.decide(game)
            try:
                actions[index] = check_action(answer, positions.rules.top_rank)
            except ValueError as error:
                raise ValueError(f"{self.name}: {error}") from None
            if actions[index] not in legal:
                raise ValueError(
                    f"{self.name} chose the illegal action {answer}, not one of {legal}"
                )
        return actions

    def _why_not_analysable(self) -> str:
        return "it decides on resampled games, so its probabilities are unknown"

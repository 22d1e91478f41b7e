"""Baselines for Casino War. Each is a `Policy` on the env's observations."""

from typing import ClassVar

import numpy as np

from war_env import migrations
from war_env.casino import shoe
from war_env.casino.defaults import DECKS, TIE_PAYS
from war_env.casino.edges import tie_bet_value, war_value
from war_env.casino.table import AT_TIE, RANKS_LEFT, Table
from war_env.engine.state import Array


@migrations.stored
class AlwaysSurrender:
    """Never makes the tie bet, and surrenders every tie.

    Example:
        >>> import gymnasium
        >>> from war_env import casino
        >>> observation, info = gymnasium.make("war/Casino-v0").reset(seed=0)
        >>> int(casino.AlwaysSurrender().act(observation))
        0
    """

    def act(self, observations: Array, masks: Array | None = None) -> Array:
        """0 for one observation, or for each of a batch of `observations`. It needs no `masks`."""
        return np.zeros(np.shape(observations)[:-1], np.int64)


@migrations.stored
class AlwaysWar:
    """Never makes the tie bet, and goes to war at every tie.

    Example:
        >>> import gymnasium
        >>> from war_env import casino
        >>> observation, info = gymnasium.make("war/Casino-v0").reset(seed=0)
        >>> int(casino.AlwaysWar().act(observation))
        0
    """

    def act(self, observations: Array, masks: Array | None = None) -> Array:
        """1 at a tie and else 0, for one or a batch of `observations`. It needs no `masks`."""
        return np.asarray(observations)[..., AT_TIE].astype(np.int64)


@migrations.stored
class BestChoice(migrations.ExplicitState):
    """Takes what is worth most in the hand at issue, for the shoe as it stands.

    Args:
        decks, tie_pays, tie_bonus: Those of the env, which must have the "counting" view.

    Example:
        >>> import gymnasium
        >>> from war_env import casino
        >>> observation, info = gymnasium.make("war/Casino-v0", tie_pays=20).reset(seed=0)
        >>> int(casino.BestChoice(tie_pays=20).act(observation))  # at 20 to 1 the tie bet gains
        1
    """

    _STATE: ClassVar = {"table": "_table"}

    def __init__(
        self, decks: int = DECKS, tie_pays: int = TIE_PAYS, tie_bonus: bool = False
    ) -> None:
        self._table = Table(decks, tie_pays, tie_bonus)

    def act(self, observations: Array, masks: Array | None = None) -> Array:
        """0 or 1, for one or a batch of `observations`. It needs no `masks`."""
        observations, table = np.asarray(observations), self._table
        if observations.shape[-1] != RANKS_LEFT.stop:
            raise ValueError("BestChoice counts cards, so it needs view='counting'")
        unseen = np.rint(observations[..., RANKS_LEFT].astype(float) * table.suits)
        goes_to_war = war_value(unseen, table.tie_bonus) >= shoe.SURRENDER
        bets = tie_bet_value(unseen, table.tie_pays) > 0
        return np.where(observations[..., AT_TIE] > 0, goes_to_war, bets).astype(np.int64)

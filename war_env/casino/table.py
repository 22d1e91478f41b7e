"""The house rules of a Casino War table, and what its player observes."""

import dataclasses

import numpy as np

from war_env import migrations
from war_env.casino.defaults import DECKS, TIE_PAYS
from war_env.casino.shoe import LONGEST_HAND, RANKS, SHOE
from war_env.engine.state import Array
from war_env.support import checks

MAX_DECKS = 1000

# The observation; `table` ends before the ranks left.
BETTING, AT_TIE, TO_CUT = range(3)
TIED_RANK = slice(3, 3 + RANKS)
RANKS_LEFT = slice(TIED_RANK.stop, TIED_RANK.stop + RANKS)


@migrations.stored
@dataclasses.dataclass(frozen=True)
class Table:
    decks: int = DECKS
    tie_pays: int = TIE_PAYS
    tie_bonus: bool = False
    penetration: float = 0.75  # the share of the shoe that lies before the cut card

    def __post_init__(self) -> None:
        checks.whole_number("decks", self.decks, 1, MAX_DECKS)
        checks.whole_number("tie_pays", self.tie_pays, 0, 1000)
        checks.flag("tie_bonus", self.tie_bonus)
        if not (isinstance(self.penetration, int | float) and 0 < self.penetration <= 1):
            raise ValueError(f"penetration must be above 0 and at most 1, not {self.penetration!r}")

    @property
    def suits(self) -> int:
        return 4 * int(self.decks)

    @property
    def cards(self) -> int:
        return RANKS * self.suits

    def shoes(self) -> Array:
        """An array of one empty shoe, as the kernels take it."""
        shoes = np.zeros(1, SHOE)
        shoes["suits"], shoes["tie_pays"] = self.suits, self.tie_pays
        shoes["tie_bonus"] = self.tie_bonus
        # However deep the cut, the last hand has its cards.
        shoes["cut"] = max(int(self.cards * (1 - self.penetration)), LONGEST_HAND - 1)
        return shoes

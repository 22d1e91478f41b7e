"""The rules of Casino War, compiled. Cards are drawn as they are needed, which is a shuffle."""

import numpy as np

from war_env.engine.compiler import inline, kernel
from war_env.engine.rng import fold_in, next_below
from war_env.engine.state import Array, Record, numbers

RANKS = 13
BURNT = 3
LONGEST_HAND = 4 + BURNT
SURRENDER, WAR_WON, WAR_LOST = -0.5, 1.0, -2.0

SHOE = np.dtype(
    [
        ("shuffle_key", np.uint64),
        *numbers("suits", "tie_pays", "tie_bonus", "cut", "left", "at_tie"),
        ("inside", np.int64, (RANKS,)),
        ("unseen", np.int64, (RANKS,)),  # those inside, and the burnt ones
        ("own", np.int64, (2,)),  # the first card of this hand, and that of its war or 0
        ("dealer", np.int64, (2,)),
    ],
    align=True,
)


@kernel
def fill(shoe: Record, stream: np.uint64, index: int) -> None:
    """Start shoe number `index` of a stream."""
    shoe.shuffle_key = fold_in(stream, index)
    for rank in range(RANKS):
        shoe.inside[rank] = shoe.unseen[rank] = shoe.suits
    shoe.left = RANKS * shoe.suits
    shoe.at_tie = shoe.own[0] = shoe.own[1] = shoe.dealer[0] = shoe.dealer[1] = 0


@inline
def _draw(shoe: Record, shown: bool) -> int:
    place, rank = next_below(shoe, shoe.left), 0
    while place >= shoe.inside[rank]:
        place -= shoe.inside[rank]
        rank += 1
    shoe.inside[rank] -= 1
    shoe.unseen[rank] -= shown
    shoe.left -= 1
    return rank + 1


@kernel
def second_tie_pays(tie_bonus: bool) -> float:
    return 2.0 if tie_bonus else 1.0


@kernel
def decide(shoe: Record, action: int) -> float:
    """Make the tie bet or not and deal; or, at a tie, go to war or not. Returns the winnings."""
    if shoe.at_tie:
        shoe.at_tie = False
        if not action:
            return SURRENDER
        for _ in range(BURNT):
            _draw(shoe, False)
        shoe.own[1], shoe.dealer[1] = _draw(shoe, True), _draw(shoe, True)
        if shoe.own[1] == shoe.dealer[1]:
            return second_tie_pays(shoe.tie_bonus != 0)
        return WAR_WON if shoe.own[1] > shoe.dealer[1] else WAR_LOST
    shoe.own[0], shoe.dealer[0] = _draw(shoe, True), _draw(shoe, True)
    shoe.own[1] = shoe.dealer[1] = 0
    shoe.at_tie = shoe.own[0] == shoe.dealer[0]
    if shoe.at_tie:
        return float(action * shoe.tie_pays)
    return (1.0 if shoe.own[0] > shoe.dealer[0] else -1.0) - action


@kernel
def is_spent(shoe: Record) -> bool:
    """Whether the cut card is out, and the hand that it came in is finished."""
    return bool(shoe.left <= shoe.cut and not shoe.at_tie)


@kernel
def play_first_hands(
    shoe: Record, stream: np.uint64, first: int, war: int, main: Array, tie: Array
) -> None:
    """The first hand of a fresh shoe for each of `main` and `tie`, which get each bet's result."""
    for hand in range(len(main)):
        fill(shoe, stream, first + hand)
        with_tie_bet = decide(shoe, 1)
        fill(shoe, stream, first + hand)
        main[hand] = decide(shoe, 0)
        tie[hand] = with_tie_bet - main[hand]
        if shoe.at_tie:
            main[hand] += decide(shoe, war)

"""What one decision is worth, if all play at random before and after it."""

import random
from typing import Any

import numpy as np

from war_env.experiments.stats.intervals import Estimate, student_interval
from war_env.game.game import Game
from war_env.ruleset import Rules
from war_env.simulation import simulate


def check_rules(rules: Rules) -> None:
    """A position is played on as a deal, so the piles must be all there is to it."""
    if rules.prisoners or (rules.players, rules.winnings, rules.at_limit) != (2, "bottom", "cut"):
        raise ValueError(
            'kind = "decisions" takes two players, winnings="bottom", at_limit="cut" and no '
            'prisoners; kind = "tournament" takes any rules'
        )


def measure(rules: Rules, seed: int, index: int, rollouts: int) -> dict[str, Any]:
    """Game `index` has so many "pots" of two different cards to order, and one of them is drawn.

    Each order is played out `rollouts` times, with every card where it lies. The "leads" are those
    of the one order's win rate over the other's, in each half of the rollouts.
    """
    game, dice = Game(rules, seed, index=index), random.Random(f"{seed} {index}")
    pots, ordered, drawn = 0, -1, None
    while (seat := game.player) is not None:
        actions = game.legal_actions()
        is_whole_pot, ordered = game.battles != ordered, game.battles
        # The winner of the last card is asked too, when nothing is at stake any more.
        if is_whole_pot and len(game.pot) == 2 and (piles := game.piles)[1 - seat]:
            pots += 1
            drawn = (seat, piles, actions) if dice.randrange(pots) == 0 else drawn
        game.apply(dice.choice(actions))
    if drawn is None:
        return {"pots": 0}
    (seat, piles, actions), half, rates, cut = drawn, rollouts // 2, [], 0
    for order in (actions, actions[::-1]):
        deal = [pile + order * (own == seat) for own, pile in enumerate(piles)]
        results = simulate(rules, "random", 2 * half, seed, deal, 1, first=index * rollouts)
        won = (results.outcome == "won") & (results.payoffs[:, seat] > 0)
        rates.append(won.reshape(2, half).mean(axis=1))
        cut += int(np.count_nonzero(results.outcome == "cut"))
    return {"pots": pots, "leads": (rates[0] - rates[1]).tolist(), "cut": cut}


def mean_of(samples: Any) -> Estimate:
    return Estimate(*map(float, student_interval(np.array(samples, float))))


def changes(leads: list[list[float]]) -> tuple[Estimate, Estimate]:
    """The root mean square of the true leads, and what their mean size is at most.

    Noise adds to the size of a measured lead. It does not add to the product of two independent
    measurements, which is why the rollouts come in halves.
    """
    halves = np.array(leads)
    squares, sizes = mean_of(halves.prod(axis=1)), mean_of(abs(halves.mean(axis=1)))
    root_mean_square = np.sqrt(np.clip(squares, 0, 1))
    return Estimate(*root_mean_square.tolist()), Estimate(*np.clip(sizes, 0, 1).tolist())

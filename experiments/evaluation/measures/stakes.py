"""Monte Carlo estimates of what one decision is worth, under random play before and after it."""

import random
from typing import Any

import numpy as np

from war_env.experiments.evaluation.stats.intervals import Estimate, student_interval
from war_env.game.game import Game
from war_env.ruleset import Rules
from war_env.simulation import simulate


def check_rules(rules: Rules) -> None:
    """Raise unless the piles are the whole state, since rollouts start from them as a deal."""
    if rules.prisoners or (rules.players, rules.winnings, rules.at_limit) != (2, "bottom", "cut"):
        raise ValueError(
            'kind = "decisions" takes two players, winnings="bottom", at_limit="cut" and no '
            'prisoners; kind = "tournament" takes any rules'
        )


def measure(rules: Rules, seed: int, index: int, rollouts: int) -> dict[str, Any]:
    """Sample one decision of game `index`, and roll out each of its two orders `rollouts` times.

    Returns the number of "pots" of two different cards that the game had to order, the "leads"
    of one order's win rate over the other's in each half of the rollouts, and the "cut" rollouts.
    """
    game, rng = Game(rules, seed, index=index), random.Random(f"{seed} {index}")
    pots, last_battle, sampled = 0, -1, None
    while (seat := game.player) is not None:
        actions = game.legal_actions()
        is_first_choice, last_battle = game.battles != last_battle, game.battles
        # The winner of the last card is asked too, when nothing is at stake any more.
        if is_first_choice and len(game.pot) == 2 and (piles := game.piles)[1 - seat]:
            pots += 1
            if rng.randrange(pots) == 0:  # reservoir sampling
                sampled = (seat, piles, actions)
        game.apply(rng.choice(actions))
    if sampled is None:
        return {"pots": 0}
    seat, piles, actions = sampled
    half, rates, cut = rollouts // 2, [], 0
    for order in (actions, actions[::-1]):
        deal = [pile + order if own == seat else pile for own, pile in enumerate(piles)]
        results = simulate(rules, "random", 2 * half, seed, deal, 1, first=index * rollouts)
        won = (results.outcome == "won") & (results.payoffs[:, seat] > 0)
        rates.append(won.reshape(2, half).mean(axis=1))
        cut += int(np.count_nonzero(results.outcome == "cut"))
    return {"pots": pots, "leads": (rates[0] - rates[1]).tolist(), "cut": cut}


def mean_of(samples: Any) -> Estimate:
    """Return the mean with Student's interval."""
    return Estimate(*map(float, student_interval(np.array(samples, float))))


def changes(leads: list[list[float]]) -> tuple[Estimate, Estimate]:
    """Return the root mean square of the true leads, and an upper bound on their mean size.

    Noise inflates the size of a measured lead, but not the product of two independent
    measurements. That is why the rollouts come in halves.
    """
    halves = np.array(leads)
    squares, sizes = mean_of(halves.prod(axis=1)), mean_of(abs(halves.mean(axis=1)))
    root_mean_square = np.sqrt(np.clip(squares, 0, 1))
    return Estimate(*root_mean_square.tolist()), Estimate(*np.clip(sizes, 0, 1).tolist())

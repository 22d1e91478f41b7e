"""How hard the search works under which rules, and the call that runs it."""

import numpy as np

from war_env.agents.master.search import EFFORT, search_rows
from war_env.engine.state import Array
from war_env.game.positions import Positions
from war_env.ruleset import Rules


def _effort(**fields: float) -> Array:
    return np.array([tuple(fields[name] for name in EFFORT.names or ())], EFFORT)


def temperature_under(rules: Rules) -> float:
    """In secret, enough not to be read; in the open, enough to leave a cycle."""
    return 0.006 if rules.secret_order else 0.0005


def trust_under(rules: Rules) -> int:
    """As how many rollouts an action's score counts. Packets make a rollout tell less."""
    return 8 if rules.secret_order else 1


def effort_for_learning(rules: Rules) -> Array:
    heat = max(temperature_under(rules), 0.002)
    reach = 6 if rules.prisoners else 24 if rules.secret_order else 14
    choice = {"width": 3, "margin": np.inf, "curiosity": 0.05}
    return _effort(rollouts=1, reach=reach, further=2, own=heat, others=heat, **choice)


def effort_for_playing(rules: Rules, rollouts: int) -> Array:
    """Long rollouts pay where little is left to chance."""
    if rules.prisoners:
        span = {"reach": 6, "further": 8, "margin": 0.1}
    elif rules.secret_order:
        span = {"reach": 30, "further": 4, "margin": 0.015}
    else:
        span = {"reach": 24, "further": 32 if rules.players == 2 else 16, "margin": 0.04}
    own = temperature_under(rules)
    return _effort(rollouts=rollouts, width=3, curiosity=0, own=own, others=max(own, 0.004), **span)


def search(
    positions: Positions, rows: Array, weights: Array, effort: Array, at_once: int
) -> tuple[Array, Array]:
    """The scores, with minus infinity for illegal actions; the results, with NaN for untried."""
    # Rows without history or landmarks begin as all rows do, and allow the fast path.
    world, trial = Positions(positions.rules, 1), Positions(positions.rules, 1)
    scratch = (world.games, world.cards, trial.games, trial.cards)
    shape = (len(rows), positions.rules.top_rank + 1)
    scores, results = np.full(shape, -np.inf), np.full(shape, np.nan)
    for start in range(0, len(rows), at_once):
        part = slice(start, start + at_once)
        games = (positions.games, positions.cards, rows[part])
        search_rows(world.rule_sets, effort, *games, weights, *scratch, scores[part], results[part])
    return scores, results

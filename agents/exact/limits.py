"""The solver's figures are those of the game without a cut."""

from war_env import ruleset
from war_env.agents.exact.space import covered
from war_env.ruleset import Rules


def without_early_cut(rules: Rules | str) -> Rules:
    """As `covered`, for figures that would pass for those of `rules`.

    The default `max_battles`, and any larger, only stops endless games, which pay 0 either way.
    """
    rules, uncut = ruleset.rules(rules), covered(rules)
    if rules.max_battles < Rules.max_battles:
        raise ValueError(
            f"the solver plays every game to its end, so it cannot heed max_battles="
            f"{rules.max_battles}; leave that out, or use `war exploit` or `war simulate`, which do"
        )
    return uncut

"""What Optuna decides in a tuning: which settings to try next, and when to give a trial up.

The run's shards are the only record. Each decision is made by a study built from them, so it is
the same after a kill, and with any number of workers.
"""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from war_env.experiments.configs.ranges import Range, Span
from war_env.experiments.kinds.job import Stored

Draw = dict[str, Any]  # for each range a number, or the place of a choice

_RANDOM_TRIALS = 8  # before the sampler has enough to learn from
_WHOLE_TRIALS = 3  # before any is pruned
_WARM_UP = 1 / 3  # of a training, in which its curve is mostly noise


@contextlib.contextmanager
def _quiet_optuna() -> Iterator[Any]:
    import optuna

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield optuna
    finally:
        optuna.logging.set_verbosity(verbosity)


def _distribution(optuna: Any, values: Range) -> Any:
    kinds = optuna.distributions
    if not isinstance(values, Span):
        return kinds.CategoricalDistribution(range(len(values)))  # it takes no lists as choices
    kind = kinds.IntDistribution if values.type == "int" else kinds.FloatDistribution
    return kind(values.low, values.high, log=values.log)


def next_draws(
    ranges: Mapping[str, Range], past: Sequence[Stored], count: int, seed: int
) -> list[Draw]:
    """By the tree-structured Parzen estimator."""
    with _quiet_optuna() as optuna:
        space = {key: _distribution(optuna, values) for key, values in ranges.items()}
        dice = int(np.random.SeedSequence([seed, len(past)]).generate_state(1)[0])
        sampler = optuna.samplers.TPESampler(seed=dice, n_startup_trials=_RANDOM_TRIALS)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        for trial in past:
            if trial["state"] == "failed":
                continue
            ending: dict[str, Any] = {"value": trial.get("score")}
            if trial["state"] == "pruned":
                last = {len(trial["curve"]): trial["curve"][-1]["value"]}
                ending = {"state": optuna.trial.TrialState.PRUNED, "intermediate_values": last}
            study.add_trial(
                optuna.create_trial(params=trial["draw"], distributions=space, **ending)
            )
        return [study.ask(space).params for _ in range(count)]


def should_prune(past: Sequence[Stored], steps: float, best: float) -> bool:
    """Whether the `best` value so far is below the median of the whole trials at these steps."""
    with _quiet_optuna() as optuna:
        pruner = optuna.pruners.MedianPruner(_WHOLE_TRIALS)
        study = optuna.create_study(direction="maximize", pruner=pruner)
        for trial in past:
            if trial["state"] == "complete" and trial["curve"]:
                at, values = np.array(sorted((p["steps"], p["value"]) for p in trial["curve"])).T
                # Trials need not report at the same steps. At its end, nothing is left to save.
                if max(at[0], at[-1] * _WARM_UP) <= steps < at[-1]:
                    then = {0: float(np.interp(steps, at, values))}
                    study.add_trial(optuna.create_trial(value=0, intermediate_values=then))
        running = study.ask()
        running.report(best, 0)
        return bool(running.should_prune())

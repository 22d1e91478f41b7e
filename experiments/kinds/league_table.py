"""A league between two rounds: its members, their payoffs, and the mixture that follows."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from war_env.engine.state import Array
from war_env.experiments.kinds.job import Row, row
from war_env.experiments.stats import equilibria
from war_env.experiments.stats.intervals import Estimate
from war_env.policy.agent import Agent
from war_env.policy.composite import Mixture

_DECIMALS = 9  # of a weight; the rest may differ between versions of scipy


@dataclasses.dataclass(frozen=True)
class Standings:
    names: list[str]
    members: list[Agent]
    payoffs: Array

    @functools.cached_property
    def weights(self) -> Array:
        return equilibria.nash_mixture(self.payoffs).round(_DECIMALS)

    def mixture(self) -> Mixture:
        weighted = zip(self.members, self.weights.tolist(), strict=True)
        return Mixture([(member, weight) for member, weight in weighted if weight])

    def in_words(self) -> str:
        weighted = zip(self.names, self.weights.tolist(), strict=True)
        return ", ".join(name + f" ({w:.1%})" * (w != 1) for name, w in weighted if w)

    def gain(self, payoffs: Sequence[Any]) -> float | Estimate:
        """From the mixture, by the payoffs against each member. Estimates share their deals, so
        their ends are averaged too."""
        mean = self.weights @ np.array(payoffs)
        return Estimate(*mean.tolist()) if mean.ndim else float(mean)

    def joined_by(self, name: str, member: Agent, payoffs: Sequence[Any]) -> "Standings":
        table = np.pad(self.payoffs, (0, 1))
        table[-1, :-1] = np.reshape(payoffs, (len(payoffs), -1))[:, 0]
        table[:, -1] = 0.0 - table[-1]
        return Standings([*self.names, name], [*self.members, member], table)

    def rows(self) -> Iterator[Row]:
        ranks = equilibria.alpha_rank(self.payoffs).round(_DECIMALS)
        for measure, weights in (("nash", self.weights), ("alpha_rank", ranks)):
            for name, weight in zip(self.names, weights.tolist(), strict=True):
                yield row(measure, weight, None, name)

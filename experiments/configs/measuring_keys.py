"""The keys of the kinds that measure given agents."""

import itertools
from typing import Annotated, ClassVar, Self

from pydantic import AfterValidator, Field, model_validator

from war_env.experiments.configs.config import Config, Names, Rename, unused
from war_env.support.settings import Whole


class StatisticsConfig(Config):
    against: Annotated[Names, unused('kind = "statistics" has no use for it')] = ()


class DecisionsConfig(Config):
    decisions: Whole = Field(0, ge=0, le=10**6)
    rollouts: Whole = Field(1000, ge=2, le=10**6, multiple_of=2)

    @property
    def sampled(self) -> int:
        """By default it follows `games`, so that one key sizes the whole run."""
        return self.decisions or min(max(self.games // 40, 2), 10**6)


class SolveConfig(Config):
    against: Annotated[Names, unused('kind = "solve" has no use for it')] = ()


class EquilibriumConfig(Config):
    swept_keys: ClassVar[tuple[str, ...]] = ("iterations",)

    against: Annotated[Names, unused('kind = "equilibrium" has no use for it')] = ()
    iterations: Whole = Field(100, ge=1, le=100_000)

    @model_validator(mode="after")
    def _samples_nothing(self) -> Self:
        for key in ("games", "seed"):
            if getattr(self, key) != Config.model_fields[key].default:
                raise ValueError(
                    f'{key}: kind = "equilibrium" plays no games, so has no use for it'
                )
        return self


def _distinct_seeds(methods: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    for name, seeds in methods.items():
        if not seeds or len(set(seeds)) < len(seeds):
            raise ValueError(f"{name} needs at least one agent, and none twice")
    return methods


class MethodsConfig(Config):
    agents: Annotated[Names, unused("with this kind, name the opponents in `against`")] = ()
    methods: Annotated[dict[str, Names], AfterValidator(_distinct_seeds)] = Field(
        default_factory=dict, max_length=64
    )

    def contestants(self) -> list[str]:
        return [*super().contestants(), *itertools.chain(*self.methods.values())]

    def renamed(self, rename: Rename) -> Self:
        methods = {name: tuple(map(rename, seeds)) for name, seeds in self.methods.items()}
        return super().renamed(rename).model_copy(update={"methods": methods})

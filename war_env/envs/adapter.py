"""What all adapters share: a keyword, option or attribute takes effect, or raises."""

import warnings
from collections.abc import Collection, Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils import seeding

from war_env import ruleset
from war_env.game.seeds import check_seed, fresh_seed
from war_env.migrations import ExplicitState
from war_env.render.display import Display
from war_env.ruleset import Rules
from war_env.support import checks

_SETTINGS = (
    *("preset", "rules", "opponent", "seat", "view", "history", "reward", "strict", "stream"),
    *("dtype", "copy", "threads", "terminal_cut", "max_episode_steps", "autoreset_mode"),
    *ruleset.FIELDS,
    *("decks", "tie_pays", "tie_bonus", "penetration"),
)
_BELONGS_TO_RESET = {
    "seed": "reset(seed=...)",
    "deal": "reset(options={'deal': ...})",
    "deals": "reset(options={'deals': ...})",
}
_PROBE = "options"  # the key with which PettingZoo's api_test tries `reset`


def need_reset(call: str) -> ResetNeeded:
    return ResetNeeded(f"call reset() before {call}")


class KeywordError(ValueError, TypeError):
    """Bad input is a `ValueError` here, but libraries that try a keyword catch a `TypeError`."""


def refuse_keyword(name: str, known: Collection[str]) -> ValueError:
    if name in _BELONGS_TO_RESET:
        return ValueError(f"{name} is no keyword of the env; pass it as {_BELONGS_TO_RESET[name]}")
    # In Python's own words, which TorchRL looks for before it drops its `frameskip`.
    message = checks.unknown("keyword argument", name, known)
    return KeywordError(message.replace("unknown", "unexpected", 1))


def rules_of_env(
    preset: str | Rules, overrides: dict[str, Any], keywords: Collection[str]
) -> Rules:
    """Return an env's rules. The hint for a misspelt field includes the env's `keywords`."""
    for name in sorted(overrides.keys() - ruleset.FIELDS):
        raise refuse_keyword(name, [*keywords, *ruleset.FIELDS])
    return ruleset.rules(preset, **overrides)


def refuse_late_setting(name: str) -> None:
    if name == "opponent":
        raise ValueError("opponent is no option; an env that has one takes set_opponent(...)")
    if checks.plain_name(name) in _SETTINGS:
        raise ValueError(f"{name} is fixed when an env is made; make another with {name}=...")


def check_options(options: Any, known: list[str]) -> Mapping[str, Any]:
    """Check the options of a reset. A foreign one may be a wrapper's, so it only warns."""
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise ValueError(f"options must be a dict, not {checks.shown(options)}")
    for name in options.keys() - {*known, _PROBE}:
        refuse_late_setting(str(name))
        if name == "seed":
            raise ValueError("seed is no option; pass it as reset(seed=...)")
        if checks.resembles(name, ["deal", "deals", "reset_mask"]):
            raise ValueError(checks.unknown("option", name, known))
        warnings.warn(f"the option {checks.shown(name)} does nothing in this env", stacklevel=3)
    return options


class Adapter(ExplicitState):
    """An env whose `render_mode` can be changed."""

    _display: Display
    _STATE: ClassVar[dict[str, str]] = {"display": "_display"}

    @property
    def render_mode(self) -> str | None:
        return self._display.mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self._display.mode = Display(mode).mode


class GymnasiumAdapter(Adapter):
    """Ties Gymnasium's `np_random` to the seed from which our games come."""

    _np_random: np.random.Generator | None = None
    _np_random_seed: int | None = None
    _generator_is_new = False
    _STATE: ClassVar[dict[str, str]] = {"generator_is_new": "_generator_is_new"}

    @property
    def np_random(self) -> np.random.Generator:
        if self._np_random is None:
            self._np_random, self._np_random_seed = seeding.np_random(fresh_seed())
        return self._np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        if not isinstance(generator, np.random.Generator):
            raise ValueError(f"np_random must be a numpy Generator, not {checks.shown(generator)}")
        self._np_random, self._np_random_seed, self._generator_is_new = generator, -1, True

    def _seed_of_reset(self, seed: Any, is_first: bool) -> int | None:
        """The seed whose games a reset starts on, or None to go on with those so far."""
        if seed is not None:
            return check_seed(seed)
        if self._generator_is_new:
            return int(self.np_random.integers(1 << 63))
        if not is_first:
            return None
        _ = self.np_random  # which draws a seed, unless someone has asked for it already
        return self._np_random_seed

    def _note_reset(self, seed: Any) -> None:
        """Update `np_random` after a reset with this `seed` has succeeded."""
        if seed is not None:
            self._np_random, self._np_random_seed = seeding.np_random(int(seed))
        self._generator_is_new = False

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        if name == "opponent" and hasattr(self, "set_opponent"):
            self.set_opponent(value)
            return True
        refuse_late_setting(name)
        if settable := force or hasattr(self, name):
            setattr(self, name, value)
        return settable

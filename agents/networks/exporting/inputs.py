"""What a model was shown in training: read from its env, or else said by its owner."""

import abc
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from war_env import ruleset
from war_env.engine.state import Array
from war_env.envs.config import CurrentView, require_one_shape, rule_sets_of
from war_env.envs.single_core import SingleGameCore
from war_env.envs.vector_core import VectorCore
from war_env.observation import VIEWS, Layout, decode, layout
from war_env.policy.agent import check_dtype
from war_env.ruleset import Rules
from war_env.support import checks

# The attributes in which envs and wrappers hold what is inside them: those of SB3, Gymnasium,
# PettingZoo and SuperSuit, and then ours.
_INSIDE = ("venv", "envs", "env", "aec_env", "par_env", "vec_envs", "games")
# The wrappers of these modules pass observations on, or else change the space or are VecNormalize.
_TRANSPARENT = ("stable_baselines3.", "sb3_contrib.", "gymnasium.wrappers.common", "war_env.")


class _UnknownWrapper(abc.ABC):  # noqa: B024
    """Any wrapper that may change observations or actions. As a class, a worker can look for it."""

    @classmethod
    def __subclasshook__(cls, kind: type) -> bool:
        is_transparent = kind.__module__.startswith(_TRANSPARENT)
        return not (is_transparent or issubclass(kind, gymnasium.RewardWrapper))


class _ActionArrived(BaseException):
    """Stops a trial step before the game sees it, past any `except Exception` of a wrapper."""


class Shown(NamedTuple):
    layouts: list[Layout]  # one for each rule set
    normalizer: Any  # a `VecNormalize`, or None
    dtype_is_default: bool  # whether neither the model nor its owner has said it

    @property
    def rule_sets(self) -> list[Rules]:
        return [seen.rules for seen in self.layouts]


def is_a(thing: Any, module: str, name: str) -> bool:
    """`isinstance` for a class of SB3, without importing that for models that do not use it."""
    found = sys.modules.get(f"stable_baselines3.common.{module}")
    return found is not None and isinstance(thing, getattr(found, name))


def shown_to(
    model: Any, network: Any, rules: Any, view: Any, history: Any, dtype: Any, normalizer: Any
) -> Shown:
    """Work out what a model observes from `export`'s arguments. `network` is its torch module."""
    is_sb3 = is_a(network, "policies", "BasePolicy")
    is_algorithm = is_a(model, "base_class", "BaseAlgorithm")
    parts = list(_parts_of(model.get_env())) if is_algorithm else []
    if _is_wrapped(parts, gymnasium.ActionWrapper) or _changes_actions(parts):
        raise ValueError("a wrapper changes its actions; export a module that gives the game's")

    if layouts := list(dict.fromkeys(seen for part in parts for seen in _view_of(part).layouts)):
        layouts = _agreeing(layouts, rules, view, history, dtype)
    elif any(part is not None for part in parts) and (rules is None or view is None):
        raise ValueError(
            "its env is closed, or hides the game; pass the rules and view that it was trained with"
        )
    elif rules is None:
        raise ValueError("it has no env to tell its rules; pass those that it was trained on")
    else:
        if is_sb3 and dtype is None and _vector_of(network.observation_space).dtype == np.uint8:
            dtype = "uint8"
        said = _said(view, history, dtype, "counting", 0, "float32")
        layouts = [layout(own, *said) for own in rule_sets_of(rules)]
    require_one_shape(layouts)

    if is_sb3:
        _require_spaces(network, layouts[0])
    if normalizer is ...:
        normalizer = _normalizer_of(model if is_algorithm else None, parts) if is_sb3 else None
    elif normalizer is not None and not is_a(normalizer, "vec_env", "VecNormalize"):
        raise ValueError("normalizer must be a VecNormalize, with its statistics, or None")
    shown = Shown(layouts, normalizer, dtype_is_default=not is_sb3 and dtype is None)
    if is_algorithm and model._last_obs is not None:
        _require_fit(_vector_of(model._last_obs), shown)
    return shown


def _vector_of(observed: Any) -> Any:
    """Take the vector from an observation or its space, which in PettingZoo has a mask too."""
    is_dict = isinstance(observed, dict | gymnasium.spaces.Dict)
    return observed["observation"] if is_dict and "observation" in list(observed) else observed


def _parts_of(env: Any) -> Iterator[Any]:
    """An env, its wrappers and all within them, down to our games."""
    yield env
    # By `vars`, since wrappers pass other look-ups on.
    members = getattr(env, "__dict__", {})
    inner = [members[name] for name in _INSIDE if members.get(name) is not None]
    if _has_workers(env) and env.has_attr("current_view"):
        inner = [env.get_attr("current_view")]
    for held in inner:
        for part in held if isinstance(held, list) else [held]:
            yield from _parts_of(part)


def _is_wrapped(parts: list[Any], kind: type) -> bool:
    return any(
        any(part.env_is_wrapped(kind)) if _has_workers(part) else isinstance(part, kind)
        for part in parts
    )


def _has_workers(env: Any) -> bool:
    return is_a(env, "vec_env", "SubprocVecEnv") and not env.closed


def _view_of(part: Any) -> CurrentView:
    """Empty for a wrapper. A worker in another process has sent its env's already."""
    if isinstance(part, VectorCore | SingleGameCore):
        return part.current_view
    return part if isinstance(part, CurrentView) else CurrentView([], [])


def _said(view: Any, history: Any, dtype: Any, *defaults: Any) -> list[Any]:
    given = view, history, None if dtype is None else check_dtype("dtype", dtype)
    return [default if own is None else own for own, default in zip(given, defaults, strict=True)]


def _agreeing(
    layouts: list[Layout], rules: Any, view: Any, history: Any, dtype: Any
) -> list[Layout]:
    """The env's layouts, unless the arguments say otherwise. That of the first `rules` is first."""
    own = layouts[0]
    said = _said(view, history, dtype, own.view, own.history, own.dtype.name)
    said[0] = checks.one_of("view", said[0], VIEWS)
    for seen in layouts:
        found = {"view": seen.view, "history": seen.history, "dtype": seen.dtype.name}
        for (name, value), wanted in zip(found.items(), said, strict=True):
            if value != wanted:
                raise ValueError(
                    f"its env has {name}={value!r}, not {wanted!r}; leave {name} out, "
                    "or pass those that it was trained with"
                )
    first = []
    for given in [] if rules is None else rule_sets_of(rules):
        if not (same := [seen for seen in layouts if ruleset.same_game(seen.rules, given)]):
            played = " and ".join(ruleset.describe(seen.rules) for seen in layouts)
            raise ValueError(
                f"its env plays {played}, not {ruleset.describe(given)}; leave the rules out, "
                "and load the agent with any_rules=true to play others"
            )
        first += same
    return list({seen.rules: seen for seen in first + layouts}.values())


def _require_spaces(policy: Any, seen: Layout) -> None:
    masks = gymnasium.spaces.Box(0, 1, (seen.actions,), np.int8)
    both = gymnasium.spaces.Dict(observation=seen.space(), action_mask=masks)
    if policy.observation_space not in (seen.space(), both):
        raise ValueError(
            f"it reads {policy.observation_space}, and these rules, view and history give "
            f"{seen.space()}; pass those that it was trained with, in an env that is not wrapped"
        )
    if policy.action_space != gymnasium.spaces.Discrete(seen.actions):
        raise ValueError(
            f"it has the actions {policy.action_space}, and these rules have {seen.actions}"
        )


def _normalizer_of(model: Any, parts: list[Any]) -> Any:
    """The `VecNormalize` that an SB3 model learnt under, or None. Raises unless it can tell."""
    ask = (
        "pass normalizer=, with the VecNormalize that it was trained under, or with None if its "
        "observations reached it unchanged"
    )
    if model is None:
        raise ValueError(f"a bare policy does not tell what it was shown; {ask}")
    # SB3 drops the last observations when a model is given another env.
    found, last = model.get_vec_normalize_env(), model._last_obs
    if (wrapper := _unknown_wrapper(parts)) and not (
        _games_in_reach(parts) and _are_unchanged(last, found, parts)
    ):
        raise ValueError(
            f"its env has a wrapper ({wrapper}) that may change observations or actions; "
            f"if it changes neither, {ask}"
        )
    if found is not None:
        # Statistics that it learnt under have counted all of its steps in this env.
        steps = model.num_timesteps - (0 if last is None else model._num_timesteps_at_start)
        counts = statistics_of(found).values() or [found.ret_rms]
        if all(each.count >= max(steps, 1) for each in counts) or _are_unchanged(
            last, found, parts
        ):
            return found
    if not statistics_of(found) and (last is not None or model._last_original_obs is None):
        return None
    raise ValueError(f"its env may not be the one that it was trained in; {ask}")


def statistics_of(normalizer: Any) -> dict[str, Any]:
    """The running mean and variance of each part of an observation that it normalizes."""
    found = normalizer.obs_rms if normalizer is not None and normalizer.norm_obs else {}
    return found if isinstance(found, dict) else {"observation": found}


def _unknown_wrapper(parts: list[Any]) -> str | None:
    """The name of a wrapper around our games that may change observations or actions."""
    if not any(_view_of(part).layouts for part in parts):
        return None
    for part in parts:
        if isinstance(part, _UnknownWrapper):
            return type(part).__name__
    return "in its worker processes" if _is_wrapped(parts, _UnknownWrapper) else None


def _games_in_reach(parts: list[Any]) -> list[Any]:
    """Our games in this process."""
    return [part for part in parts if isinstance(part, VectorCore | SingleGameCore)]


def _changes_actions(parts: list[Any]) -> bool:
    """Send each action through the wrappers, and see what arrives. No game is played on."""
    if not (games := _games_in_reach(parts)) or not _unknown_wrapper(parts):
        return False

    def stop(actions: Any) -> None:
        raise _ActionArrived(list(actions.values()) if isinstance(actions, dict) else actions)

    def is_changed(action: int) -> bool:
        try:
            parts[0].step(np.full(parts[0].num_envs, action))
        except _ActionArrived as arrival:
            return bool(np.any(np.asarray(arrival.args[0]) != action))
        except Exception:
            # A wrapper bars this action; or the env was never reset, and `_normalizer_of` asks.
            return False
        return True

    for game in games:
        game.step = stop
    try:
        return any(map(is_changed, range(games[0].current_view.layouts[0].actions)))
    finally:
        for game in games:
            del game.step


def _are_unchanged(last: Any, normalizer: Any, parts: list[Any]) -> bool:
    """Whether each of the model's last observations is what one of the games shows to a seat."""
    if last is None:
        return False
    rows = [row for part in parts for row in _view_of(part).observations]
    if not rows:
        return False
    if statistics := statistics_of(normalizer).get("observation"):
        rows = list(normalizer._normalize_obs(np.array(rows), statistics))
    now = {np.asarray(row, np.float32).tobytes() for row in rows}
    return all(row.tobytes() in now for row in np.asarray(_vector_of(last), np.float32))


def _require_fit(last: Array, shown: Shown) -> None:
    """A model's last observations, which are saved with it, must be such as `shown` gives."""
    seen, space = shown.layouts[0], shown.layouts[0].space()
    is_plain = bool(((space.low <= last) & (last <= space.high)).all())
    if "observation" in statistics_of(shown.normalizer):
        if is_plain:
            raise ValueError("it was trained on observations that were not normalized")
        last = _vector_of(vars(shown.normalizer).get("old_obs", np.zeros((0, seen.size))))
    elif not is_plain:
        raise ValueError(
            "it was trained under VecNormalize, whose statistics it does not have; "
            "pass normalizer=VecNormalize.load(file, env)"
        )
    if seen.view in ("counting", "open"):
        fields = decode(last, seen.rules, seen.view, seen.history)
        tops = fields.piles[..., 0][fields.unseen_sizes > 0]
        if len(tops) and tops.any() != (seen.view == "open"):
            view = "open" if tops.any() else "counting"
            raise ValueError(f"it was trained under another view; pass view={view!r}")

"""How a user's trainer is called, and how what it returns is read."""

import contextlib
import copy
import inspect
import math
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from war_env.agents.inputs import is_agent_folder
from war_env.experiments.runs.config.agent_names import respelt
from war_env.experiments.runs.config.keys import plain_value
from war_env.policy.names import AgentLike
from war_env.support import checks

Curve = list[dict[str, Any]]
Report = Callable[[float, float], None]  # is told the steps so far, and a value; it may raise

MAX_CURVE_POINTS = 2000  # a longer curve is thinned
_GIVEN = ("rules", "seed", "folder")
_FOR_ALL_SETTINGS = ("settings", "config", "cfg", "options", "params", "hparams")
_STEPS = ("steps", "step", "global_step", "timesteps")
_MEASURES = ("payoff", "win_rate")  # those that baselines can be measured in
_VALUES = ("value", *_MEASURES, "score", "return", "reward")


class UnknownSettingError(ValueError):
    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.key = key


def keywords(
    name: str,
    function: Any,
    given: tuple[Any, ...],
    settings: dict[str, Any],
    offered: dict[str, Any],
    extras: dict[str, Any],
) -> inspect.BoundArguments:
    """The call that fits the function's signature, or a ValueError that says why none does.

    `offered` are more settings, which it need not take. It gets those `extras` that it names.
    """
    signature, settings = inspect.signature(function), copy.deepcopy(settings)
    kinds = {each.kind for each in signature.parameters.values()}
    named = [
        p for p in signature.parameters.values() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]
    names = [parameter.name for parameter in named]
    by_name = {*_GIVEN} <= {*names} and inspect.Parameter.POSITIONAL_ONLY not in kinds
    first = _GIVEN if by_name else names[:3]
    others = {p.name: p for p in named if p.name not in (*first, *extras)}
    arguments, more = ([], dict(zip(_GIVEN, given, strict=True))) if by_name else ([*given], {})
    more |= {key: extra for key, extra in extras.items() if key in names}
    takes_any = inspect.Parameter.VAR_KEYWORD in kinds
    settings = {key: own for key, own in offered.items() if key in others or takes_any} | settings

    spelt = {checks.plain_name(other): other for other in others}
    keyed = {spelt.get(checks.plain_name(key), key): value for key, value in settings.items()}
    keyed |= {k: _like(others[k].default, v) for k, v in keyed.items() if k in others}
    required = [other for other, p in others.items() if p.default is p.empty]
    wholes = [other for other in others if other in _FOR_ALL_SETTINGS and other not in keyed]
    if not wholes and required == [*others] and len(others) == 1 and not others.keys() & keyed:
        wholes = required
    if wholes and others[wholes[0]].kind is not inspect.Parameter.POSITIONAL_ONLY:
        more[wholes[0]] = offered | settings
        more |= {key: value for key, value in keyed.items() if key in others}
    elif wholes or (inspect.Parameter.VAR_POSITIONAL in kinds and not others and not by_name):
        arguments.append(offered | settings)
    else:
        for key in keyed:
            if key in more or (key not in others and not takes_any):
                raise UnknownSettingError(checks.unknown(f"setting of {name}", key, others), key)
        more |= keyed
    try:
        return signature.bind(*arguments, **more)
    except TypeError as error:
        raise ValueError(
            f"the trainer {name} cannot take rules, seed, folder and its settings: {error}"
        ) from None


def _like(default: Any, value: Any) -> Any:
    """`steps = 1e5` as a whole number, and `gamma = 1` as a float, if the default is one."""
    if type(default) not in (int, float, bool) or isinstance(value, list):
        return value
    value = plain_value(value)
    if type(default) is not bool and type(value) in (int, str):
        with contextlib.suppress(ValueError):
            return value if type(default) is type(value) else float(value)
    return value


def read_answer(answer: Any, folder: Path) -> tuple[AgentLike, Curve]:
    """An agent and a curve, an agent alone, or nothing if `folder` has become an agent's."""
    is_pair = isinstance(answer, tuple | list) and len(answer) == 2
    agent, curve = answer if is_pair else (answer, None)
    if agent is None and not is_agent_folder(folder):
        raise ValueError("it must return an agent and a learning curve, and gave no agent")

    def within(name: str) -> str:
        return str(folder / name) if is_agent_folder(folder / name) else name

    if isinstance(agent, os.PathLike):
        agent = Path(within(os.fspath(agent)))
    elif isinstance(agent, str):
        agent = respelt(agent, within)
    return folder if agent is None else agent, _read_curve(curve)


def _read_curve(curve: Any) -> Curve:
    if isinstance(curve, str) or not (curve is None or hasattr(curve, "__iter__")):
        raise ValueError(f"its curve must be (steps, value) pairs, not {checks.shown(curve)}")
    if isinstance(curve, Mapping) and any(key in curve for key in _STEPS):  # of columns
        curve = [dict(zip(curve, row, strict=True)) for row in zip(*curve.values(), strict=True)]
    given = [] if curve is None else curve.items() if isinstance(curve, Mapping) else curve
    return [point for place, each in enumerate(given) if (point := read_point(each, place))]


def thinned(curve: Curve) -> Curve:
    """With its last point."""
    return curve[:: -(len(curve) // (MAX_CURVE_POINTS + 1) + 1)][::-1]


def read_point(point: Any, place: int) -> dict[str, Any] | None:
    """A pair, a dict, or a bare value. None if the value is not finite, as before any game ends."""
    about = {}
    try:
        if isinstance(point, Mapping):
            steps = next((point[key] for key in _STEPS if key in point), place)
            rest = [key for key in point if key not in _STEPS]
            (key,) = [key for key in _VALUES if key in point][:1] or rest
            value = point[key]
            if key in _MEASURES and isinstance(point.get("against"), str):
                about = {"measure": key, "against": point["against"]}
        else:
            steps, value = (
                point if isinstance(point, tuple | list) or np.ndim(point) else (place, point)
            )
        steps, value = float(steps), math.nan if value is None else float(value)
    except (TypeError, ValueError):
        raise ValueError(
            "a point of its curve must be (steps, value), or a dict with those keys, "
            f"not {checks.shown(point)}"
        ) from None
    if not math.isfinite(steps + value):
        return None
    return {"steps": int(steps) if steps.is_integer() else steps, "value": value, **about}

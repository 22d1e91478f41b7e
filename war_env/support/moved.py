"""How pickles find our classes, wherever those have moved.

A pickle names `war_env.restore`, a class's bare name and a format, and no inner module. Those of
release 0.1.0 name the modules of the time, which are served from the same table.
"""

import importlib
import importlib.machinery
import sys
from types import ModuleType
from typing import Any

# Each module, and the classes in it that pickles may name. Add to the names; never drop one.
_HOMES = {
    "war_env.envs.many_games": ["ManyGames"],
    "war_env.envs.one_game": ["OneGame"],
    "war_env.experiments": ["Comparison", "Estimate", "MatchUp"],
    "war_env.game.positions": ["Positions"],
    "war_env.game.story": ["Event", "Narrator"],
    "war_env.game.tree": ["Node"],
    "war_env.policy.agent": ["Baseline", "ByPhase", "Counter", "Valuer"],
    "war_env.policy.seating": ["Seating"],
    "war_env.policy.users": ["FunctionPolicy", "Policy", "PolicyAgent"],
}
_RENAMED = {"Learners": "ManyGames", "Session": "OneGame"}
_GONE = {
    f"war_env.{module}"
    for module in (
        *("envs.blind_game", "envs.learners", "envs.session", "positions", "protocol"),
        *("experiments.comparison", "experiments.intervals"),
        *("seating", "story"),
    )
}

_HOME_OF = {name: module for module, names in _HOMES.items() for name in names}


def find(name: str) -> Any:
    name = _RENAMED.get(name, name)
    if name not in _HOME_OF:
        raise AttributeError(f"this war-env has no class {name}")
    return getattr(importlib.import_module(_HOME_OF[name]), name)


class _GoneModules:
    """An import hook of last resort."""

    def find_spec(self, name: str, *_where: Any) -> Any:
        return importlib.machinery.ModuleSpec(name, self) if name in _GONE else None  # type: ignore[arg-type]

    def create_module(self, _spec: Any) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        module.__getattr__ = find  # type: ignore[method-assign]


def serve_gone_modules() -> None:
    sys.meta_path.append(_GoneModules())

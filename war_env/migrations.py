"""How the pickles of every release open in this one.

A pickle names `war_env.restore`, a class's bare name and a format, and no inner module, so files
can move. Those of release 0.1.0 name the modules of the time, which are served from the same table.
Whatever has attributes that the manual does not show stores them as explicit state, under keys
that do not change with their names.
`upgraded` makes that state from what formats 1 and 2 stored, which was their attributes.
"""

import copyreg
import importlib
import importlib.machinery
import sys
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any, ClassVar, TypeVar

from war_env.support import checks

Kind = TypeVar("Kind", bound=type)
State = dict[str, Any]

FORMAT = 3

# Where the classes that pickles name are today. Never drop a name from these tables.
HOMES = {
    "agents.master.players": ["Expert", "Master"],
    "agents.networks.exported": ["Exported"],
    "agents.networks.network": ["Network", "Trained"],
    "agents.readers.game_log": ["GameLog"],
    "agents.readers.reader": ["Reader"],
    "agents.search.lookahead": ["Lookahead"],
    "agents.search.search": ["Search"],
    "agents.solver.expectation": ["Expectation"],
    "agents.solver.line": ["Line"],
    "agents.solver.nodes": ["Index"],
    "agents.solver.players": ["Exact", "SolvedExact"],
    "agents.solver.response": ["BestResponse"],
    "agents.solver.solution": ["Solution"],
    "agents.solver.space": ["Root", "Space"],
    "agents.solver.tables": ["Tables"],
    "agents.solver.tree.table": ["TabularAgent"],
    "casino.players": ["AlwaysSurrender", "AlwaysWar", "BestChoice"],
    "casino.table": ["Table"],
    "envs.batch": ["Batch", "Step"],
    "envs.openspiel.our_agents": ["AgentPolicy"],
    "envs.openspiel.their_policies": ["OpenSpielAgent"],
    "envs.parallel": ["WarParallelEnv", "_Turn"],
    "envs.sb3": ["WarVecEnv"],
    "envs.vector_core": ["VectorCore"],
    "experiments.benchmarks.against": ["Contest"],
    "experiments.benchmarks.timing": ["Figure"],
    "experiments.evaluation.exploiting.result": ["Exploit"],
    "experiments.evaluation.measures.census": ["Census"],
    "experiments.evaluation.measures.comparison": ["Comparison"],
    "experiments.evaluation.measures.game_statistics": ["GameStatistics"],
    "experiments.evaluation.measures.match_up": ["MatchUp"],
    "experiments.evaluation.stats.intervals": ["Estimate"],
    "experiments.evaluation.tasks.result": ["Evaluation"],
    "experiments.evaluation.tasks.task": ["Rung", "Task"],
    "game.game": ["Game"],
    "game.game_state": ["GameState"],
    "game.state_batch": ["StateBatch"],
    "game.story": ["Event", "Narrator"],
    "game.tree": ["Node"],
    "jax.agent": ["JaxNetwork"],
    "policy.baselines": ["Baseline", "Counter"],
    "policy.composite": ["ByPhase", "EpsilonGreedy", "Forgetful", "Mixture"],
    "policy.seating": ["Seating"],
    "policy.users": ["FunctionPolicy", "PolicyAgent", "SearcherAgent"],
    "render.display": ["Display"],
    "ruleset": ["Rules"],
    "simulation": ["Results"],
}
_RENAMED = {
    "Course": "GameState",
    "Positions": "StateBatch",
    "RunningGames": "VectorCore",
    "Slipping": "EpsilonGreedy",
}
# Classes that are no more. Their attributes are taken over by whatever held them.
_DISSOLVED = {"Episode", "Learners", "ManyGames", "OneGame", "Session"}
# Modules of release 0.1.0 that are no more.
_GONE = {
    f"war_env.{module}"
    for module in (
        *("batch", "envs.blind_game", "envs.learners", "envs.session", "positions", "protocol"),
        *("seating", "story", "experiments.comparison", "experiments.intervals"),
        *("agents.network", "agents.exact", "agents.exact.nodes", "agents.exact.players"),
        *(f"agents.exact.{name}" for name in ("response", "solution", "space", "tables")),
    )
}
_HOME_OF = {name: module for module, names in HOMES.items() for name in names}


class _Dissolved:
    pass


def find(name: str) -> Any:
    if name in _DISSOLVED:
        return _Dissolved
    name = _RENAMED.get(name, name)
    if name not in _HOME_OF:
        raise AttributeError(f"this war-env has no class {name}")
    return getattr(importlib.import_module(f"war_env.{_HOME_OF[name]}"), name)


def _require_known(version: int) -> None:
    if version > FORMAT:
        raise ValueError(
            f"this pickle has format {version}, from a later war-env; this one reads up to {FORMAT}"
        )


def restore(name: str, version: int, *arguments: Any) -> Any:
    """What pickles call for a new object, before they give it its state."""
    _require_known(version)
    kind = find(name)
    return kind.__new__(kind, *arguments)


restore.__module__ = "war_env"


def _reduce(thing: Any) -> tuple[Any, ...]:
    usual: Any = object.__reduce_ex__(thing, 2)
    _, (kind, *arguments), *state = usual
    return restore, (kind.__name__, FORMAT, *arguments), *state


def stored(kind: Kind) -> Kind:
    """Have pickles name a class by its entry in `HOMES`. Subclasses keep their own paths."""
    if f"war_env.{_HOME_OF.get(kind.__name__)}" != kind.__module__:
        raise TypeError(f"{kind.__name__} needs an entry in war_env.migrations.HOMES")
    copyreg.pickle(kind, _reduce)
    return kind


class _GoneModules:
    """An import hook of last resort."""

    def find_spec(self, name: str, *_where: Any) -> Any:
        if name not in _GONE:
            return None
        return importlib.machinery.ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, _spec: Any) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        module.__getattr__ = find  # type: ignore[method-assign]


def serve_gone_modules() -> None:
    sys.meta_path.append(_GoneModules())


class ExplicitState:
    """An object whose own attributes are pickled under lasting keys.

    Each class in its ancestry lists those in `_STATE`, by key, and in `_REBUILT` the ones that
    `_restored` makes anew. All others are public, or belong to a library or a user, and are
    stored as they are.
    """

    _STATE: ClassVar[dict[str, str]] = {}
    _REBUILT: ClassVar[tuple[str, ...]] = ()

    def __getstate__(self) -> State:
        rebuilt = {name for kind in type(self).__mro__ for name in vars(kind).get("_REBUILT", ())}
        own = self._own_attributes()
        others = {k: v for k, v in vars(self).items() if k not in {*rebuilt, *own.values()}}
        state = {key: getattr(self, attribute) for key, attribute in own.items()}
        return state | {"format": FORMAT, "attributes": others}

    def __setstate__(self, saved: State) -> None:
        saved = upgraded(self, saved)
        vars(self).update(saved["attributes"])
        vars(self).update({name: saved[key] for key, name in self._own_attributes().items()})
        self._restored(saved)

    def _own_attributes(self) -> dict[str, str]:
        tables = (vars(kind).get("_STATE", {}) for kind in type(self).__mro__)
        return {key: attribute for table in tables for key, attribute in table.items()}

    def _restored(self, saved: State) -> None:
        """Make what was not stored."""


def upgraded(thing: object, saved: State) -> State:
    """The state of today's format, from that of any."""
    if type(saved.get("format")) is int:
        _require_known(saved["format"])
        return saved
    for kind in type(thing).__mro__:
        if kind.__name__ in _UPGRADES:
            return _UPGRADES[kind.__name__](dict(saved))
    assert isinstance(thing, ExplicitState)
    return _from_attributes(thing, dict(saved))


def _from_attributes(thing: ExplicitState, old: State) -> State:
    """Upgrade an old state, in which each key is an attribute's name without its underscore."""
    own = {
        key: old.pop(f"_{key}" if f"_{key}" in old else key, getattr(type(thing), attribute, None))
        for key, attribute in thing._own_attributes().items()
    }
    return own | {"attributes": old}


def _made(name: str, old: State) -> Any:
    """Build an object from format 1, in which its holder had all of its attributes itself."""
    thing = restore(name, FORMAT)
    thing.__setstate__({key.lstrip("_"): value for key, value in old.items()})
    return thing


def _with_new_field_names(records: Any) -> Any:
    renamed = {"shuffle_dice": "shuffle_key", "strategy_dice": "strategy_key"}
    fields = {renamed.get(name, name): field for name, field in records.dtype.fields.items()}
    formats, offsets = zip(*fields.values(), strict=True)
    dtype = {"names": [*fields], "formats": formats, "offsets": offsets}
    return records.view(dtype | {"itemsize": records.itemsize})


def _state_batch(old: State) -> State:
    stored, episodes = _with_new_field_names(old["games"]), old["episodes"]
    games = stored
    if "agent" not in games.dtype.names:  # format 1 knew the agents by their chairs
        import numpy as np

        players, learner = old["rules"].players, games["learner"][:, None]
        chairs = (np.arange(players) - learner - 1) % players
        kept = list(games.dtype.names)
        fields = [*((name, games.dtype[name]) for name in kept), ("agent", np.int64, (8,))]
        games, episodes = np.zeros(len(games), fields), np.stack([episodes, chairs], axis=2)
        games[kept], games["agent"] = stored[kept], -1
        games["agent"][:, :players] = np.where((learner >= 0) & (chairs < players - 1), chairs, -1)
    return old | {"options": old["_options"], "games": games, "episodes": episodes}


def _seating(old: State) -> State:
    return {"staying": {}} | old | {"seated": old.get("seated") or dict(enumerate(old["agents"]))}


def _vector_core(old: State) -> State:
    if not isinstance(settings := old["settings"], dict):
        settings = {name: settings[name] for name in settings.dtype.names}
    layouts = old.get("layouts") or [old["layout"]]
    return {"copy": True} | old | {"settings": settings, "layouts": layouts}


def _env(old: State, keys: tuple[str, ...], **given: Any) -> State:
    """Upgrade an env's state. Each of `keys` was an underscored attribute; `given` has defaults."""
    own = {key: old.pop(f"_{key}") for key in (*keys, "generator_is_new") if f"_{key}" in old}
    return {"generator_is_new": False} | given | own | {"attributes": old}


def _single_game_env(old: State) -> State:
    core = vars(old.pop("_games", None) or old.pop("_session"))
    if "episode" in core:
        episode = vars(core["episode"] or _Dissolved())
    else:
        episode = {key: core[f"_{key}"] for key in ("game", "start", "paid")}
    layout, game = core["layout"], episode.get("game")
    config = {"view": layout.view, "history": layout.history, "dtype": layout.dtype.name}
    config |= {key: core.get(key, False) for key in ("strict", "stream", "terminal_cut")}
    config["reward"] = ("sparse", "cards")[core["reward"]]
    old.pop("_whole", None)
    return _env(
        old,
        ("display", "seating", "next_seating", "running", "opponent", "still_in", "turn"),
        config=config,
        layout=layout,
        display=core["display"],
        game=game and game.state,
        initial_shares=episode.get("start"),
        paid=episode.get("paid"),
        next_seating=old.get("_seating"),
        opponent=0,
        is_unused_copy=False,
    )


def _vector_env(old: State) -> State:
    many = vars(old.pop("_many", None) or old.pop("_learners"))
    old["games"] = many["batch"].games if "batch" in many else many["games"]
    keys = ("display", "was_reset", "labels", "copy")
    keys_of_sb3 = ("next_seed", "actions", "returns", "lengths", "started")
    return _env(old, keys + keys_of_sb3, display=many["display"], labels={}, copy=True)


def _sb3_env(old: State) -> State:
    is_format_1, new = "_learners" in old, _vector_env(old)
    if is_format_1:
        new["attributes"]["games"].settings["terminal_cut"] = True
    return new


def _casino_env(old: State) -> State:
    old["_shoes"] = _with_new_field_names(old["_shoes"])
    keys = ("display", "size", "shoes", "seed", "index", "winnings", "running")
    return _env(old, keys, stream="evaluation")


def _match_up(old: State) -> State:
    if "finished" not in old and old["cut"]:
        warnings.warn(
            "this comparison is from war-env 0.1.0, whose `battles` count cut games too; "
            "play it again for the length of finished games",
            checks.WarWarning,
            stacklevel=4,
        )
    return {"attributes": old | {"finished": old["games"] - old["cut"]}}


_UPGRADES: dict[str, Callable[[State], State]] = {
    "Game": lambda old: {"game": old.get("course") or _made("GameState", old)},
    "GameState": lambda old: {"before": [], "names": []} | old,
    "StateBatch": _state_batch,
    "Seating": _seating,
    "Batch": lambda old: {"games": old.get("games") or _made("VectorCore", old)},
    "VectorCore": _vector_core,
    "SingleGameCore": _single_game_env,
    "WarVectorEnv": _vector_env,
    "WarVecEnv": _sb3_env,
    "CasinoEnv": _casino_env,
    "MatchUp": _match_up,
    "Evaluation": lambda old: {"attributes": {"seed": None, "controls": {}} | old},
}

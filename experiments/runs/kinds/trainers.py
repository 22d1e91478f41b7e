"""Who trains: one of our PPOs, or a function of the user's. All are called alike."""

import contextlib
import copy
import functools
import importlib.util
import inspect
import json
import math
import os
import random
import shutil
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Protocol, TypeVar

import numpy as np
import threadpoolctl

from war_env.agents.inputs import is_agent_folder
from war_env.agents.recipes.writing import has_recipe, save
from war_env.agents.training import train as training_run
from war_env.agents.training.config import TRAINERS, Training
from war_env.agents.training.references import baselines, references
from war_env.experiments.runs.config.agent_resolver import AgentResolver, map_spec
from war_env.experiments.runs.config.keys import plain_value
from war_env.experiments.runs.kinds.job import ShardError
from war_env.experiments.runs.kinds.registry import with_helpers, with_trainer
from war_env.policy.agent import Agent
from war_env.policy.names import USERS_MODULES, AgentLike, load, load_for
from war_env.ruleset import Rules
from war_env.support import checks, files
from war_env.support.reads import watching
from war_env.support.rundir import FolderKind, RunDir, read_record

Curve = list[dict[str, Any]]
_Point = TypeVar("_Point")
Report = Callable[[float, float], None]  # is told the steps so far, and a value; it may raise

MAX_CURVE_POINTS = 2000  # a longer curve is thinned
_GIVEN = ("rules", "seed", "folder")
_FOR_ALL_SETTINGS = ("settings", "config", "cfg", "options", "params", "hparams")
_STEPS = ("steps", "step", "global_step", "timesteps")
_MEASURES = ("payoff", "win_rate")  # those that baselines can be measured in
_VALUES = ("value", *_MEASURES, "score", "return", "reward")

_BASELINE_GAMES = 1000
REPORTS_LOG = ".war-env-reports.jsonl"
# What a user's trainer has returned is kept in its folder, whose path then stands as _HOME.
_ANSWER = FolderKind("answer.json", "war-env trainer's answer", 1)
_ANSWER_FOLDER, _HOME = ".war-env-answer", "{folder}"


class Trainer(Protocol):
    eval_opponent: str  # whom its curve is measured against, if that is known

    def describe(self) -> str: ...

    def train(self, seed: int, folder: Path, report: Report) -> tuple[Agent, Curve]: ...

    def train_once(self, seed: int, folder: Path) -> tuple[Agent, Curve]:
        """Train, unless a training has already been finished in this folder."""

    def references(self, seed: int, curve: Curve) -> dict[str, Any]:
        """The "start" and the "baselines" of its curve, if they are known."""

    def against(self, opponent: str) -> "Trainer":
        """The same trainer for a league's round, given the name of its mixture."""


def make_trainer(name: str, rules: Rules, settings: Any, resolver: AgentResolver) -> Trainer:
    """Make the trainer of this name, and raise if its settings would be refused."""
    if name not in TRAINERS:
        return UsersTrainer(name, rules, resolver.locate_settings(settings))
    return OurTrainer(rules, Training.parse(with_trainer(settings, name)), resolver)


class OurTrainer:
    def __init__(self, rules: Rules, training: Training, resolver: AgentResolver) -> None:
        self.rules, self.training = rules, with_helpers(training, resolver.locate)
        self.other_agents = training_run.prepare(rules, self.training)
        self.eval_opponent = resolver.load([training.eval_opponent])[0].name

    def describe(self) -> str:
        return f"{self.training.steps + self.training.imitate:,} steps"

    def references(self, seed: int, curve: Curve) -> dict[str, Any]:
        return references(self.rules, self.training, seed, self.other_agents)

    def against(self, opponent: str) -> Trainer:
        other, changes = copy.copy(self), {"opponents": (opponent,), "eval_opponent": opponent}
        other.training = self.training.model_copy(update=changes)
        other.other_agents = training_run.prepare(self.rules, other.training)
        return other

    def train(self, seed: int, folder: Path, report: Report) -> tuple[Agent, Curve]:
        told = 0

        def progress(done: int, total: int, curve: Curve) -> None:
            nonlocal told
            for point in curve[told:]:  # after a resume, those of the checkpoint come first
                report(point["steps"], point["payoff"])
            told = len(curve)

        if (folder / training_run.RECORD_FILE).exists():
            progress(0, 0, training_run.read_record(folder).curve)
        try:
            with watching() as reads:
                setup = (self.rules, self.training, seed, self.other_agents)
                agent = training_run.run_training(*setup, folder, progress, reads)
        except ValueError as error:
            if isinstance(error.__cause__, FloatingPointError):  # the other seeds and trials go on
                raise ShardError(str(error), "") from None
            raise
        return agent, training_run.read_record(folder).curve

    def train_once(self, seed: int, folder: Path) -> tuple[Agent, Curve]:
        return self.train(seed, folder, _ignore)  # which finds its last checkpoint


class UsersTrainer:
    """A user's `function(rules, seed, folder, settings)`, or another form in docs/trainers.md."""

    eval_opponent = ""

    def __init__(
        self,
        name: str,
        rules: Rules | list[Rules],
        settings: dict[str, Any],
        offered: dict[str, Any] | None = None,
        extras: dict[str, Any] | None = None,
    ) -> None:
        self.name, self.rules, self.settings = name, rules, settings
        self.offered, self.extras = offered or {}, extras or {}  # as `_keywords` takes them
        try:
            self.function = resolve_name(name.replace(".py:", ":"))
        except (Exception, SystemExit) as error:
            raise ValueError(f"cannot load the trainer {name}: {in_one_line(error)}") from error
        if not callable(self.function):
            raise ValueError(f"the trainer {name} is no function")
        USERS_MODULES.add(name.partition(":")[0])
        self._call(0, Path(), print)

    def describe(self) -> str:
        return self.name

    def is_told(self, *names: str) -> bool:
        """Whether its call passes one of these, as a keyword or among its settings."""
        arguments = self._call(0, Path(), print).arguments
        tables = [arguments, *arguments.values()]
        tables += [each for own in tables if isinstance(own, tuple) for each in own]  # of *args
        return any(name in table for table in tables if isinstance(table, dict) for name in names)

    def references(self, seed: int, curve: Curve) -> dict[str, Any]:
        if not (curve and "against" in curve[-1]):
            return {}
        with blamed_on(f"the curve of {self.name}"):
            rule_sets = self.rules if isinstance(self.rules, list) else [self.rules]
            eval_opponent = load_for(curve[-1]["against"], rule_sets)
            points = baselines(rule_sets, eval_opponent, _BASELINE_GAMES)
        values = {name: {"value": point[curve[-1]["measure"]]} for name, point in points.items()}
        return {"baselines": values}

    def against(self, opponent: str) -> Trainer:
        other = copy.copy(self)
        other.settings = self.settings | {"opponent": opponent}
        return other

    def _call(self, seed: int, folder: Path, report: Any) -> inspect.BoundArguments:
        given, extras = (self.rules, seed, folder), self.extras | {"report": report}
        return _keywords(self.name, self.function, given, self.settings, self.offered, extras)

    def train(self, seed: int, folder: Path, report: Report) -> tuple[Agent, Curve]:
        return self._train(seed, folder, report)[1:]

    def train_once(self, seed: int, folder: Path) -> tuple[Agent, Curve]:
        """An object that has neither a name nor a recipe cannot be kept, and is trained again."""
        home = str(folder.absolute())
        if (kept := Path(home, _ANSWER_FOLDER)).joinpath(_ANSWER.marker).is_file():
            with blamed_on(f"the agent that {self.name} has left"):
                stored = read_record(kept, _ANSWER)
                return load(stored["agent"].replace(_HOME, home)), stored["curve"]
        given, agent, curve = self._train(seed, folder, _ignore, Path(home, REPORTS_LOG))
        name = os.fspath(given) if isinstance(given, str | os.PathLike) else None
        if name or has_recipe(agent):
            shutil.rmtree(kept, ignore_errors=True)  # as a kill may have left it
            with RunDir.open(kept, _ANSWER) as run:
                if not name:
                    save(agent, kept)
                run.save_record({"agent": (name or str(kept)).replace(home, _HOME), "curve": curve})
        return agent, curve

    def _train(
        self, seed: int, folder: Path, report: Report, log: Path | None = None
    ) -> tuple[AgentLike, Agent, Curve]:
        """A trainer that resumes does not repeat its earlier points, so a `log` keeps them."""
        reported: Curve = []
        earlier = [json.loads(point) for _, point in files.read_json_lines(log)] if log else []

        def hear(*point: Any, **named: Any) -> None:
            if found := _read_point(
                named or (point[0] if len(point) == 1 else point), len(reported)
            ):
                if log:
                    if not reported:
                        reported.extend(own for own in earlier if own["steps"] < found["steps"])
                        log.unlink(missing_ok=True)
                        files.append_json_lines(log, [("point", json.dumps(p)) for p in reported])
                    files.append_json_lines(log, [("point", json.dumps(found))])
                reported.append(found)
                board(found)
                report(found["steps"], found["value"])

        folder = folder.absolute()
        folder.mkdir(parents=True, exist_ok=True)
        call = self._call(seed, folder, hear)
        # Standard output is for the run's results.
        with (
            _seeded_on_one_core(seed),
            blamed_on(f"the trainer {self.name}"),
            contextlib.redirect_stdout(sys.stderr),
            _tensorboard(folder / "tensorboard") as board,
        ):
            given, curve = _read_answer(self.function(*call.args, **call.kwargs), folder)
            return given, load(given), curve or reported or earlier


class UnknownSettingError(ValueError):
    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.key = key


def _keywords(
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
    """Convert a value to its default's type: `steps = 1e5` to an int, `gamma = 1` to a float."""
    if type(default) not in (int, float, bool) or isinstance(value, list):
        return value
    value = plain_value(value)
    if type(default) is not bool and type(value) in (int, str):
        with contextlib.suppress(ValueError):
            return value if type(default) is type(value) else float(value)
    return value


def _read_answer(answer: Any, folder: Path) -> tuple[AgentLike, Curve]:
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
        agent = map_spec(agent, within)
    return folder if agent is None else agent, _read_curve(curve)


def _read_curve(curve: Any) -> Curve:
    if isinstance(curve, str) or not (curve is None or hasattr(curve, "__iter__")):
        raise ValueError(f"its curve must be (steps, value) pairs, not {checks.shown(curve)}")
    if isinstance(curve, Mapping) and any(key in curve for key in _STEPS):  # of columns
        curve = [dict(zip(curve, row, strict=True)) for row in zip(*curve.values(), strict=True)]
    given = [] if curve is None else curve.items() if isinstance(curve, Mapping) else curve
    return [point for place, each in enumerate(given) if (point := _read_point(each, place))]


def thinned(points: list[_Point], most: int = MAX_CURVE_POINTS) -> list[_Point]:
    """Drop points evenly until at most `most` are left, and always keep the last."""
    return points[:: -math.ceil(len(points) / most) or 1][::-1]


def _read_point(point: Any, place: int) -> dict[str, Any] | None:
    """A pair, a dict, or a bare value. None if the value is not finite, as before any game ends."""
    about: dict[str, Any] = {}
    try:
        if isinstance(point, Mapping):
            steps = next((point[key] for key in _STEPS if key in point), None)
            rest = [key for key in point if key not in _STEPS]
            (key,) = [key for key in _VALUES if key in point][:1] or rest
            value = point[key]
            if key in _MEASURES and isinstance(point.get("against"), str):
                about = {"measure": key, "against": point["against"]}
        else:
            steps, value = (
                point if isinstance(point, tuple | list) or np.ndim(point) else (None, point)
            )
        if steps is None:  # the point's place stands for them, and counts for no budget
            steps, about = place, about | {"numbered": True}
        steps, value = float(steps), math.nan if value is None else float(value)
    except (TypeError, ValueError):
        raise ValueError(
            "a point of its curve must be (steps, value), or a dict with those keys, "
            f"not {checks.shown(point)}"
        ) from None
    if not math.isfinite(steps + value):
        return None
    return {"steps": int(steps) if steps.is_integer() else steps, "value": value, **about}


def _ignore(steps: float, value: float) -> None:
    """The report of a training that nobody watches."""


@contextlib.contextmanager
def _tensorboard(folder: Path) -> Iterator[Callable[[dict[str, Any]], None]]:
    """Logs a curve's points, if TensorBoard is installed. The first of them makes the folder."""
    with contextlib.ExitStack() as stack:

        @functools.cache
        def writer() -> Any:
            if not importlib.util.find_spec("tensorboard"):
                return None
            from tensorboard.summary import Writer

            return stack.enter_context(contextlib.closing(Writer(str(folder))))

        def log(point: dict[str, Any]) -> None:
            if own := writer():
                tag = f"report/{point.get('measure', 'value')}"
                own.add_scalar(tag, point["value"], int(point["steps"]))
                own.flush()

        yield log


@contextlib.contextmanager
def _seeded_on_one_core(seed: int) -> Iterator[None]:
    """Seed the global generators and use one thread, so that only the seed decides a result."""
    with contextlib.ExitStack() as restore:
        # It is imported here, since a trainer that imports it later would find it unseeded.
        if "torch" in sys.modules or importlib.util.find_spec("torch"):
            import torch

            torch.manual_seed(seed)
            restore.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        restore.enter_context(threadpoolctl.threadpool_limits(1, "blas"))
        restore.enter_context(contextlib.chdir(Path.cwd()))  # which the trainer may leave
        random.seed(seed)
        np.random.seed(seed % 2**32)
        yield


@contextlib.contextmanager
def blamed_on(who: str) -> Iterator[None]:
    """An error within fails this shard alone."""
    try:
        yield
    except (Exception, SystemExit) as error:
        details = "".join(traceback.format_exception(error))
        raise ShardError(f"{who} failed: {in_one_line(error)}", details) from None


def in_one_line(error: BaseException) -> str:
    """Describe an error in one line, with the last place in the user's own code."""
    said = f"{type(error).__name__}: {' '.join(str(error).split())[:500]}"
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        package, path = str(frame.f_globals.get("__name__")).split(".")[0], frame.f_code.co_filename
        if package not in ("war_env", *sys.stdlib_module_names) and "-packages" not in path:
            return f"{said} ({path}, line {line})"
    return said.removeprefix("ValueError: ")

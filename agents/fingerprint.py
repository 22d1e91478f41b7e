"""The fingerprint of some work: all the code and files that it reads, and how its agents play."""

import contextlib
import dataclasses
import enum
import functools
import hashlib
import pkgutil
import random
import sys
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from war_env.agents.inputs import named_files, texts_in
from war_env.policy.agent import Agent
from war_env.policy.names import load
from war_env.policy.registry import AGENTS
from war_env.policy.spec import parts_of
from war_env.ruleset import Rules
from war_env.simulation import simulate
from war_env.support import checks, files
from war_env.support.modules import imports_in, named_in, users_modules
from war_env.support.rundir import Fingerprint

# One other choice changes the rest of a game, so a few thousand decisions are a fine net.
_CARDS_DEALT, _LEAST_GAMES, _MOST_BATTLES = 1024, 8, 1000


class Participant(NamedTuple):
    """An agent that takes part in the work."""

    given: str | Agent  # its name if it has one, so that its games are played by new instances
    agent: Agent
    rule_sets: Sequence[Rules]


def fingerprint(
    participants: Mapping[str, Participant],
    trainers: Sequence[str] = (),
    inputs: Mapping[str, str] | None = None,
) -> Fingerprint:
    """Of the agents, by the names that messages are to use, and of the `module:function` trainers.

    `inputs` are the checksums of their modules and named files, if the caller has found those.
    """
    checksums: dict[str, str] = {}
    play: dict[str, str | None] = {}
    names = [own.given for own in participants.values() if isinstance(own.given, str)]
    for label, (given, agent, rule_sets) in participants.items():
        if isinstance(given, str):
            bases = [part.base for part in parts_of(given)]
            if not agent.origin and all(checks.plain_name(base) in AGENTS for base in bases):
                continue
            has_file = agent.origin and agent.origin.is_file()
            checksums[label] = files.checksum(agent.origin if agent.origin and has_file else b"")
        play[label] = play_hash(given, rule_sets)
    checksums = code_checksums([*trainers, *names]) | checksums
    if inputs is None:
        modules = users_modules(named_in(names), [Path.cwd()], copies=False).values()
        inputs = {module.place: files.checksum(module.source) for module in modules}
        inputs |= {name: files.checksum(path) for name, path in named_files(texts_in(names))}
    return Fingerprint(checksums | {k: v for k, v in inputs.items() if k not in checksums}, play)


def code_checksums(names: Sequence[str]) -> dict[str, str]:
    """Of the module of each `module:name` that has been imported.

    A notebook or a script is not imported afresh for a run, so there they are also of the variables
    and functions that it uses.
    """
    found: dict[str, str] = {}
    for label in texts_in(names):
        home, _, inner = (name := label.replace(".py:", ":")).partition(":")
        if home not in sys.modules or not inner.replace(".", "").isidentifier():
            continue
        module, thing = sys.modules[home], pkgutil.resolve_name(name)
        path, uses = Path(getattr(module, "__file__", None) or ""), _Uses(module)
        if path.is_file():
            found[label] = files.checksum(path)
        else:
            found[label] = _checksum_of(_instructions(getattr(thing, "__code__", None)))
        if home == "__main__" or not path.is_file():
            uses.add_variable(inner.partition(".")[0])
            found |= {f"`{key}` of {home}": own for key, own in uses.variables.items()}
            imported = imports_in(path.read_bytes(), "") if path.is_file() else uses.modules
            for own in users_modules(imported, [Path.cwd()], copies=False).values():
                found[own.place] = files.checksum(own.source)
    return found


def _checksum_of(value: Any) -> str:
    return files.checksum(repr(value).encode())


def _instructions(code: Any) -> Any:
    """What compiled code does, without where it stands."""
    if isinstance(code, CodeType):
        return code.co_code, code.co_names, [_instructions(each) for each in code.co_consts]
    return sorted(map(repr, code)) if isinstance(code, frozenset) else code


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        yield from _names_in(inner) if isinstance(inner, CodeType) else ()


class _Uses:
    """The code and plain data that can be reached from the variables of a notebook."""

    def __init__(self, notebook: ModuleType) -> None:
        self.variables: dict[str, str] = {}  # a checksum of each
        self.modules: list[str] = []  # that define the rest
        self._notebook, self._seen = notebook, dict[int, Any]()

    def add_variable(self, name: str) -> None:
        if name not in self.variables:
            self.variables[name] = ""
            self.variables[name] = _checksum_of(self._contents(vars(self._notebook)[name]))

    def _contents(self, thing: Any) -> Any:
        if isinstance(thing, str | bytes | int | float | Path | np.generic | enum.Enum | None):
            return thing
        if id(thing) in self._seen:
            return "again"
        self._seen[id(thing)] = thing  # kept, so that its id is not given to another
        if isinstance(thing, np.ndarray) and not thing.dtype.hasobject:
            return files.checksum(thing.tobytes())
        if isinstance(thing, set | frozenset):
            return sorted(repr(self._contents(member)) for member in thing)
        return [self._contents(part) for part in self._parts(thing)]

    def _parts(self, thing: Any) -> list[Any]:
        if isinstance(thing, dict):
            return [*thing, *thing.values()]
        if isinstance(thing, list | tuple):
            return list(thing)
        if isinstance(thing, functools.partial):
            return [thing.func, thing.args, thing.keywords]
        if isinstance(thing, ModuleType):
            self.modules.append(thing.__name__)
            return [thing.__name__]
        if (torch := sys.modules.get("torch")) and isinstance(thing, torch.Tensor):
            return [thing.detach().cpu().double().numpy()]
        kind = thing if isinstance(thing, type | FunctionType) else type(thing)
        members = getattr(thing, "__dict__", {})
        if "__wrapped__" in members or isinstance(thing, staticmethod | classmethod):
            return [thing.__wrapped__]
        if kind.__module__ != self._notebook.__name__:
            self.modules.append(str(kind.__module__))
            if torch and isinstance(thing, torch.nn.Module):
                return [dict(thing.state_dict())]
            is_plain = isinstance(thing, SimpleNamespace | Namespace | Rules)
            return [kind.__module__, kind.__qualname__, dict(members) if is_plain else None]
        if isinstance(thing, FunctionType):
            for name in sorted({*_names_in(thing.__code__)} & vars(self._notebook).keys()):
                self.add_variable(name)
            cells = [cell.cell_contents for cell in thing.__closure__ or ()]
            code = repr(_instructions(thing.__code__))
            return [code, cells, thing.__defaults__, thing.__kwdefaults__]
        own = [value for key, value in members.items() if callable(value) or key[:2] != "__"]
        return [*own, *(thing.__bases__ if isinstance(thing, type) else [kind])]


def play_hash(name: str | Agent, rule_sets: Sequence[Rules]) -> str | None:
    """Of some games against `random`, whichever files it reads. None if they cannot be repeated."""
    first, again = (_play(load(name), rule_sets) for _ in range(2))
    return first if first == again else None


def _play(agent: Agent, rule_sets: Sequence[Rules]) -> str:
    digest = hashlib.sha256()
    with _seeded(agent):
        for rules in rule_sets:
            short = dataclasses.replace(rules, max_battles=min(rules.max_battles, _MOST_BATTLES))
            games = max(_CARDS_DEALT // rules.deck_size, _LEAST_GAMES)
            table: list[Agent | str] = [agent, *["random"] * (rules.players - 1)]
            results = simulate(short, table, games, threads=1, stream="validation")
            seen = (results.battles, results.wars, results.outcome, results.payoffs[:, 0] > 0)
            digest.update(repr([column.tolist() for column in seen]).encode())
    return digest.hexdigest()


@contextlib.contextmanager
def _seeded(agent: Agent) -> Iterator[None]:
    """Seed the global generators, and those of the agent and its module; then put them back."""
    policy = getattr(agent, "policy", agent)
    homes = (policy, type(policy), sys.modules.get(type(policy).__module__))
    held = [value for home in homes for value in getattr(home, "__dict__", {}).values()]
    with contextlib.ExitStack() as restore:
        for rng in (random, np.random, *held):
            if rng is random or isinstance(rng, random.Random):
                with contextlib.suppress(NotImplementedError):  # the system's have no state
                    restore.callback(rng.setstate, rng.getstate())
                    rng.seed(0)
            elif rng is np.random or isinstance(rng, np.random.RandomState):
                restore.callback(rng.set_state, rng.get_state())
                rng.seed(0)
            elif isinstance(rng, np.random.Generator):
                bits = rng.bit_generator
                restore.callback(setattr, bits, "state", bits.state)
                bits.state = type(bits)(0).state
        if torch := sys.modules.get("torch"):
            restore.callback(torch.set_rng_state, torch.get_rng_state())
            torch.default_generator.manual_seed(0)
        yield

"""Telling whether an agent of the user's is still the one that a run began with."""

import contextlib
import dataclasses
import hashlib
import importlib
import inspect
import os
import pkgutil
import random
import sys
import types
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from war_env.policy.agent import Agent
from war_env.policy.names import load
from war_env.ruleset import Rules
from war_env.simulation import simulate

# One other choice changes the rest of a game, so a few thousand decisions are a fine net.
_CARDS_DEALT, _LEAST_GAMES, _MOST_BATTLES = 1024, 8, 1000


def file_hash(agent: Agent) -> str | None:
    """Of its weights or module, if it has such a file."""
    return hashlib.sha256(agent.origin.read_bytes()).hexdigest() if agent.origin else None


def code_hash(name: str) -> str:
    """Of the file of `module:function`, or of the function alone if it comes from a notebook."""
    module, _, inner = name.replace(".py:", ":").partition(":")
    path = getattr(importlib.import_module(module), "__file__", None)
    if path and os.path.isfile(path):
        return hashlib.sha256(Path(path).read_bytes()).hexdigest()
    function = inspect.unwrap(pkgutil.resolve_name(f"{module}:{inner}"))
    return hashlib.sha256(repr(_steps(getattr(function, "__code__", None))).encode()).hexdigest()


def _steps(code: Any) -> Any:
    """What compiled code does, without where it stands."""
    if isinstance(code, types.CodeType):
        return code.co_code, code.co_names, [_steps(each) for each in code.co_consts]
    return sorted(map(repr, code)) if isinstance(code, frozenset) else code


def play_hash(name: str | Agent, rule_sets: Sequence[Rules]) -> str | None:
    """Of some games against `random`, whichever files it reads. None if they cannot be repeated."""
    first, again = (_play(load(name), rule_sets) for _ in range(2))
    return first if first == again else None


def _play(agent: Agent, rule_sets: Sequence[Rules]) -> str:
    digest = hashlib.sha256()
    with _dice_fixed(agent):
        for rules in rule_sets:
            short = dataclasses.replace(rules, max_battles=min(rules.max_battles, _MOST_BATTLES))
            games = max(_CARDS_DEALT // rules.deck_size, _LEAST_GAMES)
            table: list[Agent | str] = [agent, *["random"] * (rules.players - 1)]
            results = simulate(short, table, games, threads=1, stream="validation")
            seen = (results.battles, results.wars, results.outcome, results.payoffs[:, 0] > 0)
            digest.update(repr([column.tolist() for column in seen]).encode())
    return digest.hexdigest()


@contextlib.contextmanager
def _dice_fixed(agent: Agent) -> Iterator[None]:
    """Seed the global generators, and those of the agent and its module; then put them back."""
    policy = getattr(agent, "policy", agent)
    homes = (policy, type(policy), sys.modules.get(type(policy).__module__))
    held = [value for home in homes for value in getattr(home, "__dict__", {}).values()]
    with contextlib.ExitStack() as restore:
        for dice in (random, np.random, *held):
            if dice is random or isinstance(dice, random.Random):
                with contextlib.suppress(NotImplementedError):  # the system's have no state
                    restore.callback(dice.setstate, dice.getstate())
                    dice.seed(0)
            elif dice is np.random or isinstance(dice, np.random.RandomState):
                restore.callback(dice.set_state, dice.get_state())
                dice.seed(0)
            elif isinstance(dice, np.random.Generator):
                bits = dice.bit_generator
                restore.callback(setattr, bits, "state", bits.state)
                bits.state = type(bits)(0).state
        if torch := sys.modules.get("torch"):
            restore.callback(torch.set_rng_state, torch.get_rng_state())
            torch.default_generator.manual_seed(0)
        yield

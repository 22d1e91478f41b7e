"""The fingerprint of some work: all the code and files that it reads, and how its agents play."""

import contextlib
import dataclasses
import hashlib
import random
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from war_env.agents.code_checksums import code_checksums
from war_env.agents.inputs import named_files, texts_in
from war_env.policy.agent import Agent
from war_env.policy.names import load
from war_env.policy.registry import AGENTS
from war_env.policy.spec import parts_of
from war_env.ruleset import Rules
from war_env.simulation import simulate
from war_env.support import checks, files
from war_env.support.modules import named_in, users_modules
from war_env.support.rundir import Fingerprint

# One other choice changes the rest of a game, so a few thousand decisions show any change.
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
    """Return the fingerprint of some agents and of `module:function` trainers.

    The keys of `participants` are the names that messages use. `inputs` are the checksums of their
    modules and named files, if the caller has found those already.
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


def play_hash(name: str | Agent, rule_sets: Sequence[Rules]) -> str | None:
    """Hash some games of an agent against `random`. Returns None if they cannot be repeated."""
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

"""The one place where agents' names are read."""

import importlib
import inspect
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

from war_env import checks
from war_env.agent import Agent, Baseline, ByPhase, Policy, PolicyAgent
from war_env.engine.state import PHASE_NAMES
from war_env.ruleset import Rules

AgentLike: TypeAlias = str | os.PathLike[str] | Agent | Policy

# Where each agent is made, and what it does. The strings are imported on demand, and are the
# only references from this package to `agents`.
_COMPILED = ""
AGENTS = {
    "random": (_COMPILED, "every order equally likely; uniform among plays and captures"),
    "high_first": (_COMPILED, "the highest rank first"),
    "low_first": (_COMPILED, "the lowest rank first"),
    "seat_order": (_COMPILED, "seat 0's cards as laid, then seat 1's, and so on"),
    "own_first": (_COMPILED, "its own cards as laid, then the others'"),
    "own_last": (_COMPILED, "the others' cards, then its own"),
    "latest_first": (_COMPILED, "the last layer first, and its own card first in each"),
    "hoarder": (_COMPILED, "high_first, always capturing and playing its strongest"),
    "counter": ("war_env.agent:Counter", "puts each card where it wins most (memory=K)"),
    "search": ("war_env.agents.search:Search", "plays each choice out (rollouts=N, view=open)"),
    "trained": ("war_env.agents.network:Trained", "the network shipped for the preset"),
    "exact": ("war_env.agents.exact.players:Exact", "perfect play on small decks (view=open)"),
}
_FROM_FOLDER = "war_env.agents.network:load_network"

USERS_MODULES: set[str] = set()  # those that agents have been loaded from by name

_IMPORT_PATH = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")


def load(agent: AgentLike) -> Agent:
    """An agent from its name (`search:rollouts=8`), folder, `module:Class` or policy object."""
    if isinstance(agent, Agent):
        return agent
    if isinstance(agent, os.PathLike):
        return _from_folder(Path(agent))
    if isinstance(agent, str):
        return _from_text(agent.strip())
    if callable(getattr(agent, "act", None)) and not isinstance(agent, type):
        name = getattr(agent, "name", None)
        return PolicyAgent(agent, name if isinstance(name, str) else type(agent).__name__)
    raise ValueError(
        "an agent is a name, a path, or an object with act(observations, masks), "
        f"not {checks.shown(agent)}"
    )


def load_seats(agents: AgentLike | Sequence[AgentLike], count: int, rules: Rules) -> list[Agent]:
    """Agents for `count` seats, ready to play: one for each, or the same for all."""
    if not isinstance(agents, list | tuple):
        loaded = [load(agents)] * count  # type: ignore[arg-type]
    elif len(agents) != count:
        raise ValueError(f"these rules need {count} agents here, not {len(agents)}")
    else:
        # Seats with the same agent share it, so that it is called once for all of them.
        keys = [agent if isinstance(agent, str) else id(agent) for agent in agents]
        shared = {key: load(agent) for key, agent in dict(zip(keys, agents, strict=True)).items()}
        loaded = [shared[key] for key in keys]
    for agent in loaded:
        agent._prepare(rules)
    return loaded


def _import(path: str) -> Any:
    module, _, attributes = path.partition(":")
    found = importlib.import_module(module)
    for attribute in attributes.split("."):
        found = getattr(found, attribute)
    return found


def _from_folder(path: Path) -> Agent:
    agent: Agent = _import(_FROM_FOLDER)(path)
    return agent


def _from_text(text: str) -> Agent:
    head, _, settings = text.partition(":")
    name = checks.plain_name(head)
    names_a_class = _IMPORT_PATH.fullmatch(text)
    if name in AGENTS and not (names_a_class and os.path.isfile(f"{head}.py")):
        return _built_in(name, settings)
    if os.path.exists(os.path.expanduser(text)) or "/" in text or os.sep in text:
        return _from_folder(Path(text).expanduser())
    if names_a_class:
        return _from_users_module(text)
    raise ValueError(checks.unknown("agent", head, AGENTS))


def _maker(name: str) -> Any:
    return _import(AGENTS[name][0]) if AGENTS[name][0] else lambda: Baseline(name)


def settings_of(name: str) -> list[str]:
    """A built-in agent's own settings, and the phases that it can hand to another."""
    return [*inspect.signature(_maker(name)).parameters, *PHASE_NAMES]


def _built_in(name: str, settings: str) -> Agent:
    options: dict[str, int | str] = {}
    for setting in filter(None, map(str.strip, re.split("[,:]", settings))):
        key, equals, value = map(str.strip, setting.partition("="))
        key = checks.one_of(f"setting of {name}", key, settings_of(name))
        if not equals:
            raise ValueError(f"{name}:{key} needs a value, as in {name}:{key}=8")
        options[key] = int(value) if re.fullmatch(r"-?\d{1,18}", value) else value
    agent: Agent = _maker(name)(**{k: v for k, v in options.items() if k not in PHASE_NAMES})
    if options.keys() & PHASE_NAMES:
        stand_ins = (options.get(phase) for phase in PHASE_NAMES)
        agent = ByPhase(
            [agent if s is None else load(checks.one_of("agent", s, AGENTS)) for s in stand_ins]
        )
    agent.name = name + ":" * bool(options) + ",".join(f"{k}={v}" for k, v in options.items())
    return agent


def _from_users_module(path: str) -> Agent:
    # A console script, unlike `python`, does not look in the current folder.
    if "" not in sys.path and os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        found = _import(path)
        is_factory = isinstance(found, type) or (callable(found) and not hasattr(found, "act"))
        made = found() if is_factory else found
    except Exception as error:
        raise ValueError(f"cannot load agent {path}: {type(error).__name__}: {error}") from error
    USERS_MODULES.add(path.partition(":")[0])
    if isinstance(made, Agent):
        return made
    if not callable(getattr(made, "act", None)):
        raise ValueError(f"agent {path} has no method act(observations, masks)")
    return PolicyAgent(made, path)

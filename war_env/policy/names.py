"""The one place where agents' names are read."""

import inspect
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TypeAlias

from war_env.engine.state import PHASE_NAMES
from war_env.policy.agent import Agent
from war_env.policy.baselines import Baseline
from war_env.policy.by_phase import ByPhase
from war_env.policy.users import Policy, PolicyAgent
from war_env.ruleset import Rules
from war_env.support import checks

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
    "counter": ("war_env.policy.baselines:Counter", "puts each card where it wins most (memory=K)"),
    "search": (
        "war_env.agents.search.search:Search",
        "plays each choice out (rollouts=N, view=open)",
    ),
    "trained": ("war_env.agents.network.network:trained", "the network shipped for the preset"),
    "exact": ("war_env.agents.exact.players:Exact", "perfect play on small decks (view=open)"),
}
_FROM_FOLDER = "war_env.agents.network.network:load_network"

USERS_MODULES: set[str] = set()  # those that agents have been loaded from by name

_IMPORT_PATH = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")


def load(agent: AgentLike) -> Agent:
    """An `Agent`. Whatever this takes also works wherever an agent is asked for.

    Args:
        agent: One of these:
            A name: "random", "high_first", "low_first", "seat_order", "own_first", "own_last",
            "latest_first", "hoarder", "counter", "search", "trained" or "exact". Settings follow
            a colon, as in "search:rollouts=8"; `war agents` lists them.
            The folder of a trained agent.
            "module:Class", which is imported and called.
            An object with `act(observations, masks)`; see `war_env.Policy`.

    Example:
        >>> war_env.agents.load("counter:memory=8")
        <agent counter:memory=8>
    """
    if isinstance(agent, Agent):
        return agent
    if isinstance(agent, os.PathLike):
        return _from_folder(Path(agent))
    if isinstance(agent, str):
        return _from_text(agent.strip())
    if callable(getattr(agent, "act", None)) and not isinstance(agent, type):
        return _from_policy(agent, type(agent).__name__)
    raise ValueError(
        "an agent is a name, a path, or an object with act(observations, masks), "
        f"not {checks.shown(agent)}"
    )


def load_seats(agents: AgentLike | Sequence[AgentLike], count: int, rules: Rules) -> list[Agent]:
    """Agents for `count` seats, ready to play: one for each, or the same for all."""
    if not isinstance(agents, list | tuple):
        loaded = [load(agents)] * count  # type: ignore[arg-type]
    elif len(agents) != count:
        raise ValueError(f"the number of agents must be {count} here, not {len(agents)}")
    else:
        # Seats with the same agent share it, so that it is called once for all of them.
        keys = [agent if isinstance(agent, str) else id(agent) for agent in agents]
        shared = {key: load(agent) for key, agent in dict(zip(keys, agents, strict=True)).items()}
        loaded = [shared[key] for key in keys]
    for agent in loaded:
        agent._prepare(rules)
    return loaded


def _from_folder(path: Path) -> Agent:
    agent: Agent = resolve_name(_FROM_FOLDER)(path)
    return agent


def split_settings(text: str) -> tuple[str, str]:
    """The agent in a name, and what follows its colon. `module:Class` has a colon of its own."""
    found = re.fullmatch(r"(.+?):(\s*[\w -]+=.*)", text)
    return (found[1], found[2]) if found and not os.path.exists(text) else (text, "")


def _from_text(text: str) -> Agent:
    head, _, settings = text.partition(":")
    name = checks.plain_name(head)
    base, phases = split_settings(text)
    names_a_class = _IMPORT_PATH.fullmatch(base)
    if name in AGENTS and not (names_a_class and os.path.isfile(f"{head}.py")):
        options = _read_settings(name, settings, settings_of(name))
        own = {key: value for key, value in options.items() if key not in PHASE_NAMES}
        return _with_settings(_maker(name)(**own), name, options)
    if os.path.exists(os.path.expanduser(base)) or "/" in base or os.sep in base:
        agent = _from_folder(Path(base).expanduser())
    elif names_a_class:
        agent = _from_users_module(base.replace(".py:", ":"))
    else:
        raise ValueError(checks.unknown("agent", head, AGENTS))
    return _with_settings(agent, agent.name, _read_settings(base, phases, PHASE_NAMES))


def _maker(name: str) -> Any:
    return resolve_name(AGENTS[name][0]) if AGENTS[name][0] else lambda: Baseline(name)


def settings_of(name: str) -> list[str]:
    """A built-in agent's own settings, and the phases that it can hand to another."""
    return [*inspect.signature(_maker(name)).parameters, *PHASE_NAMES]


def _read_settings(name: str, settings: str, known: Sequence[str]) -> dict[str, int | str]:
    options: dict[str, int | str] = {}
    for setting in filter(None, map(str.strip, re.split("[,:]", settings))):
        key, equals, value = map(str.strip, setting.partition("="))
        key = checks.one_of(f"setting of {name}", key, known)
        if not equals:
            raise ValueError(f"{name}:{key} needs a value, as in {name}:{key}=8")
        options[key] = int(value) if re.fullmatch(r"-?\d{1,18}", value) else value
    return options


def _with_settings(agent: Agent, name: str, options: dict[str, int | str]) -> Agent:
    """Hand phases to the stand-ins that `options` name, and put all of them in the name."""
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
        found = resolve_name(path)
        is_factory = isinstance(found, type) or (callable(found) and not hasattr(found, "act"))
        made = found() if is_factory else found
    except Exception as error:
        raise ValueError(f"cannot load agent {path}: {type(error).__name__}: {error}") from error
    module = path.partition(":")[0]
    USERS_MODULES.add(module)
    if not isinstance(made, Agent) and not callable(getattr(made, "act", None)):
        raise ValueError(f"agent {path} has no method act(observations, masks)")
    agent = made if isinstance(made, Agent) else _from_policy(made, path)
    if source := getattr(sys.modules[module], "__file__", None):
        agent.origin = Path(source)
    return agent


def _from_policy(policy: Any, default_name: str) -> Agent:
    name = getattr(policy, "name", None)
    return PolicyAgent(policy, name if isinstance(name, str) else default_name)

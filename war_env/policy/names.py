"""The one place where agents' names are read."""

import inspect
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TypeAlias

from war_env.engine.drivers.learner import MAX_MEMBERS
from war_env.engine.state import PHASE_NAMES
from war_env.policy.agent import Agent
from war_env.policy.baselines import Baseline
from war_env.policy.composite import Mixture, by_phase, forgetful, with_epsilon
from war_env.policy.registry import AGENTS, origin_of
from war_env.policy.spec import Part, Setting, parts_of, spelt
from war_env.policy.users import Policy, PolicyAgent, Searcher, SearcherAgent
from war_env.ruleset import Rules
from war_env.support import checks

AgentLike: TypeAlias = str | os.PathLike[str] | Agent | Policy | Searcher | Mapping[Any, float]

_FROM_FOLDER = "war_env.agents.recipes.reading:load_folder"

_FOR_ANY_AGENT = (*PHASE_NAMES, "epsilon", "forget")

USERS_MODULES: set[str] = set()  # those that agents have been loaded from by name


def load(agent: AgentLike) -> Agent:
    """An `Agent`. Whatever this takes also works wherever an agent is asked for.

    Args:
        agent: One of these:
            A name: "random", "high_first", "low_first", "seat_order", "own_first", "own_last",
                "latest_first", "hoarder", "counter", "search", "trained", "expert", "master" or
                "exact". Settings follow a colon, as in "search:rollouts=8", and `war list` shows
                them. Every agent takes `epsilon`, the chance of a random action. Networks take
                `temperature` and `any_rules`. With `forget=true`, a recurrent agent has its state
                wiped at every decision.
            The folder of a trained or exported agent, an exploiter or a league.
            "module:Class", which is imported and called with any settings that are not ours, as
                in "mine:Net:path=a.zip,width=64".
            An object with `act(observations, masks)`; see `war_env.Policy`.
            An object with `decide(game)`, which is handed a resampled `Game`.
            A mixture, of which one member is drawn for each game. Write it as
                {"counter": 3, "random": 1} or as "3*counter + random".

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
    if _plays(agent) and not isinstance(agent, type):
        return _from_object(agent, type(agent).__name__)
    if isinstance(agent, Mapping):
        return Mixture([(load(member), weight) for member, weight in agent.items()])
    raise ValueError(
        "an agent is a name, a path, a mixture, or an object with act(observations, masks) or "
        "decide(game), "
        f"not {checks.shown(agent)}"
    )


def load_each(agents: AgentLike | Sequence[AgentLike], count: int) -> list[Agent]:
    """Agents for `count` seats: one for each, or the same for all."""
    if not isinstance(agents, list | tuple):
        loaded = [load(agents)] * count  # type: ignore[arg-type]
    elif len(agents) != count:
        raise ValueError(f"the number of agents must be {count} here, not {len(agents)}")
    else:
        # Seats with the same agent share it, so that it is called once for all of them.
        keys = [agent if isinstance(agent, str) else id(agent) for agent in agents]
        shared = {key: load(agent) for key, agent in dict(zip(keys, agents, strict=True)).items()}
        loaded = [shared[key] for key in keys]
    return loaded


def load_seats(agents: AgentLike | Sequence[AgentLike], count: int, rules: Rules) -> list[Agent]:
    """Load agents as `load_each` does, and prepare them to play under `rules`."""
    loaded = load_each(agents, count)
    for agent in loaded:
        agent._prepare(rules)
    return loaded


def load_for(agent: AgentLike, rule_sets: Sequence[Rules]) -> Agent:
    """Load one agent, and prepare it to play under each of several rule sets."""
    loaded = load(agent)
    for rules in rule_sets:
        loaded._prepare(rules)
    return loaded


def _from_folder(path: Path, **settings: Setting) -> Agent:
    agent: Agent = resolve_name(_FROM_FOLDER)(path, **settings)
    return agent


def _from_text(text: str) -> Agent:
    parts = parts_of(text)
    if len(parts) == 1 and parts[0].weight == 1:
        return _from_part(parts[0])
    checks.whole_number("the members of a mixture", len(parts), 1, MAX_MEMBERS)
    return Mixture([(_from_part(part), part.weight) for part in parts])


def _from_part(part: Part) -> Agent:
    base, settings = part.base, part.settings
    head, _, tail = base.partition(":")
    name, origin = checks.plain_name(head), origin_of(base)
    if origin == "built in":
        if tail := tail.strip(" ,:"):
            key = checks.one_of(f"setting of {name}", tail, settings_of(name))
            raise ValueError(f"{name}:{key} needs a value, as in {name}:{key}=8")
        settings = _known(name, settings, settings_of(name))
        return _with_settings(_maker(name)(**_its_own(settings)), name, settings)
    if origin == "folder":
        known = [*checks.keywords_of(resolve_name(_FROM_FOLDER)), *_FOR_ANY_AGENT]
        settings = _known(base, _with_whole_opponent(settings), known)
        agent = _from_folder(Path(base).expanduser(), **_its_own(settings))
    else:
        ours = {key: checks.plain_name(key) for key in settings}
        settings = {ours[k] if ours[k] in _FOR_ANY_AGENT else k: v for k, v in settings.items()}
        agent = _from_users_module(base.replace(".py:", ":"), _its_own(settings))
    return _with_settings(agent, agent.name, settings)


def _maker(name: str) -> Any:
    return resolve_name(AGENTS[name][0]) if AGENTS[name][0] else lambda: Baseline(name)


def settings_of(name: str) -> list[str]:
    """A built-in agent's own settings, and those that any agent takes."""
    return [*inspect.signature(_maker(name)).parameters, *_FOR_ANY_AGENT]


def _known(name: str, settings: dict[str, Setting], known: list[str]) -> dict[str, Setting]:
    return {checks.one_of(f"setting of {name}", key, known): own for key, own in settings.items()}


def _with_whole_opponent(settings: dict[str, Setting]) -> dict[str, Setting]:
    """Join all that follows `opponent=` into that agent's name, with settings of its own."""
    if "opponent" not in settings:
        return settings
    listed, at = list(settings.items()), list(settings).index("opponent")
    name = spelt([Part(1, str(settings["opponent"]), dict(listed[at + 1 :]))])
    return {**dict(listed[:at]), "opponent": name}


def _its_own(settings: dict[str, Setting]) -> dict[str, Setting]:
    return {key: value for key, value in settings.items() if key not in _FOR_ANY_AGENT}


def _with_settings(agent: Agent, name: str, settings: dict[str, Setting]) -> Agent:
    """Apply the settings that any agent takes, and put all of them in the name."""
    if checks.flag("forget", settings.get("forget", False)):
        agent = forgetful(agent)
    if settings.keys() & PHASE_NAMES:
        stand_ins = (settings.get(phase) for phase in PHASE_NAMES)
        agent = by_phase(
            [agent if s is None else load(checks.one_of("agent", s, AGENTS)) for s in stand_ins]
        )
    if epsilon := checks.number("epsilon", settings.get("epsilon", 0), 0, 1):
        agent = with_epsilon(agent, epsilon)
    agent.name = spelt([Part(1, name, settings)])
    return agent


def _plays(thing: object) -> bool:
    return any(callable(getattr(thing, method, None)) for method in ("act", "decide"))


def import_users(path: str) -> Any:
    """What "module:name" names. The module may lie in the current folder."""
    # A console script, unlike `python`, does not look there.
    module = path.partition(":")[0]
    if module not in sys.modules and "" not in sys.path and os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    return resolve_name(path)


def _from_users_module(path: str, settings: dict[str, Setting]) -> Agent:
    module = path.partition(":")[0]
    try:
        found = import_users(path)
        is_factory = isinstance(found, type) or (callable(found) and not _plays(found))
        made = found(**settings) if is_factory else found
    except Exception as error:
        raise ValueError(f"cannot load agent {path}: {type(error).__name__}: {error}") from error
    if settings and not is_factory:
        raise ValueError(f"agent {path} is no class, so it takes no setting {next(iter(settings))}")
    USERS_MODULES.add(module)
    if not _plays(made):
        raise ValueError(f"agent {path} has no method act(observations, masks) or decide(game)")
    agent = made if isinstance(made, Agent) else _from_object(made, path)
    if source := getattr(sys.modules[module], "__file__", None):
        agent.origin = Path(source)
    return agent


def _from_object(thing: Any, default_name: str) -> Agent:
    name = getattr(thing, "name", None)
    kind = PolicyAgent if callable(getattr(thing, "act", None)) else SearcherAgent
    return kind(thing, name if isinstance(name, str) else default_name)

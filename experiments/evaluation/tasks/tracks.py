"""What can be known of an agent's track: whether it has had help besides reinforcement learning.

Sharing weights, lining the piles up and comparing ranks are architecture. Working out who wins
battles, or storing cards by a rule, is structure built by hand.
"""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from war_env.agents.master.players import Expert
from war_env.agents.networks.base import NetworkAgent
from war_env.agents.networks.description import read_description
from war_env.agents.networks.network import SHIPPED, Trained
from war_env.agents.readers.reader import Reader
from war_env.agents.search.lookahead import Lookahead
from war_env.agents.search.search import Search
from war_env.agents.solver.players import Exact
from war_env.agents.solver.response import BestResponse
from war_env.agents.solver.tree.table import TabularAgent
from war_env.agents.training.train import TRAINING
from war_env.policy.agent import Agent
from war_env.policy.baselines import Baseline
from war_env.policy.composite import leaves_of
from war_env.policy.users import SearcherAgent
from war_env.support.rundir import read_record

_BUILT_BY_HAND = {
    "forecast": "is handed counts of the cards that the known battles will win",
    "recurrent": "stores the rival's cards by a built-in rule",
}


def why_training_is_open(settings: Mapping[str, Any]) -> str | None:
    """Say why a training with these settings is not from scratch, if it is not."""
    if settings.get("imitate"):
        return "it imitates a teacher"
    if (network := str(settings.get("network"))) in _BUILT_BY_HAND:
        return f"its network {network} {_BUILT_BY_HAND[network]}"
    return None


def why_agent_is_open(agent: Agent) -> str | None:
    """Say why an agent is not from scratch. None proves nothing, since code can hide anything."""
    if part := built_in_part(agent):
        return f"{part.name} is a built-in agent"
    for part in leaves_of(agent):
        if isinstance(part, SearcherAgent | Lookahead | Reader):
            return f"{part.name} is handed a simulator of the game as it plays"
        if isinstance(part, BestResponse | TabularAgent):
            return f"{part.name} comes from a solver"
        if isinstance(part, NetworkAgent) and part.origin:
            for settings in _stored_settings(part.origin.parent):
                if reason := why_training_is_open(settings):
                    return reason
    return None


def built_in_part(agent: Agent) -> Agent | None:
    """Return a part of the agent that comes with war-env, and so was trained in nobody's budget."""
    for part in leaves_of(agent):
        is_shipped = part.origin and part.origin.resolve().is_relative_to(SHIPPED.resolve())
        if is_shipped or isinstance(part, Baseline | Trained | Expert | Search | Exact):
            return part
        if isinstance(part, Reader) and (inner := built_in_part(part.base)):
            return inner
        if isinstance(part, Lookahead) and (inner := built_in_part(part.own)):
            return inner
    return None


def _stored_settings(folder: Path) -> Iterator[Mapping[str, Any]]:
    """Yield the settings of an agent's training, from agent.json or the record beside it."""
    with contextlib.suppress(ValueError, OSError, LookupError, TypeError):
        yield dict(read_description(folder)["training"]["settings"])
    with contextlib.suppress(ValueError, OSError, LookupError, TypeError):
        yield dict(read_record(folder, TRAINING)["settings"])

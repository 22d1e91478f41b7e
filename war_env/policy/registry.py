"""What an agent's name can stand for. Nothing is loaded here, so a config's check is quick."""

import os
import re
from typing import Literal

from war_env.support import checks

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
    "trained": ("war_env.agents.networks.network:trained", "the network shipped for the preset"),
    "expert": ("war_env.agents.master.players:Expert", "the network that master has taught"),
    "master": ("war_env.agents.master.players:Master", "a search that expert guides (rollouts=N)"),
    "exact": ("war_env.agents.solver.players:Exact", "perfect play on small decks (view=open)"),
}
# The files of an agent's folder.
DESCRIPTION_FILE, WEIGHTS_FILE, GRAPH_FILE = "agent.json", "weights.npz", "network.onnx"
MAX_DESCRIPTION_BYTES = 1 << 20

_IMPORT_PATH = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")


def origin_of(base: str) -> Literal["built in", "folder", "module"]:
    """Say what kind of agent a name without weight and settings stands for, or raise."""
    head, names_a_class = base.partition(":")[0], _IMPORT_PATH.fullmatch(base)
    if checks.plain_name(head) in AGENTS and not (names_a_class and os.path.isfile(f"{head}.py")):
        return "built in"
    if os.path.exists(os.path.expanduser(base)) or "/" in base or os.sep in base:
        return "folder"
    if names_a_class:
        return "module"
    raise ValueError(checks.unknown("agent", head, AGENTS))

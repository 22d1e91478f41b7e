"""The solved tables of one space, and their cache on disk."""

import contextlib
import dataclasses
import hashlib
from pathlib import Path

import numpy as np

from war_env.agents.exact import retrograde
from war_env.agents.exact.graph import Graph, build_graph, spans
from war_env.agents.exact.moves import split_by_colour
from war_env.agents.exact.space import Space, fresh_deal
from war_env.engine.compiler.keys import source_key
from war_env.engine.state import Array
from war_env.game.positions import Positions
from war_env.support import files, moved

# A win is worth more the sooner it comes, which keeps a winner from going round in circles.
_HASTE = 0.3
_SOURCE_KEY = source_key(__name__)


@moved.stored
@dataclasses.dataclass(frozen=True)
class Tables:
    space: Space
    scores: Array  # of the nodes in which all cards are known; see retrograde.py
    values: Array  # of the nodes before those
    summary: Array  # for a fresh deal: the numbers of `Solution`, in its order

    def merit(self, edges: Array) -> Array:
        """How good each edge is for the one who takes it; minus infinity for a negative one."""
        nodes = np.maximum(edges, 0) >> 1
        scores = self.scores[nodes].astype(float)
        known = np.sign(scores) * (1 - _HASTE + _HASTE / np.sqrt(np.maximum(abs(scores), 1)))
        unseen = self.values[np.minimum(nodes, len(self.values) - 1)]
        merit = np.where(nodes < len(self.values), unseen, known) * (1 - 2 * (edges & 1))
        return np.where(edges >= 0, merit, -np.inf)


def solve_space(space: Space, folder: Path | None = None) -> Tables:
    """Solve it, or read it from the cache in `folder`. A damaged file there is rebuilt."""
    name = f"{_SOURCE_KEY} {space.rules} {space.root}"
    key = hashlib.sha256(name.encode()).digest()
    path = folder and folder / f"{space.rules.ranks}x{space.rules.suits}-{key.hex()[:16]}.npz"
    if path:
        with contextlib.suppress(OSError, ValueError, KeyError):
            stored = files.read_arrays(path, 16 * space.size + 4096)
            if stored["key"].tobytes() == key and stored["scores"].shape == (space.size,):
                return Tables(space, stored["scores"], stored["values"], stored["summary"])

    graph = build_graph(space)
    scores = retrograde.score_known(graph, space.first_known)
    values = retrograde.value_first_pass(graph, space.first_known, scores)
    is_fresh = space.root == fresh_deal(space.rules)
    summary = _summarise(space, graph, scores) if is_fresh else np.zeros(0, np.int64)
    if path:
        # A full disk costs only the cache.
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            arrays = {"scores": scores, "values": values, "summary": summary}
            files.write_arrays(path, {"key": np.frombuffer(key, np.uint8), **arrays})
    return Tables(space, scores, values, summary)


def _summarise(space: Space, graph: Graph, scores: Array) -> Array:
    deals = np.concatenate(list(space.known_positions())) + len(space.root.unseen[0])
    positions = len(deals) * (space.cards - 1)
    if space.rules.split == "colours":
        scratch, fits = Positions(space.rules, 1), np.empty(len(deals), bool)
        state = (scratch.rule_record, scratch.games, scratch.cards, space.index)
        for start, stop in spans(0, len(deals)):
            split_by_colour(*state, deals[start:stop], fits[start:stop])
        deals = deals[fits]
    results = scores[deals]
    outcomes = [(results > 0).sum(), (results == 0).sum(), (results < 0).sum()]
    longest = max(abs(results).max() - 1, 0)
    decisions = retrograde.count_decisions(graph, scores, deals)
    return np.array([positions, len(deals), *outcomes, longest, *decisions], np.int64)

"""The solver stores no edges. Here it is held to the graph that the engine makes move by move."""

import gzip
import math
import pickle
import random

import numpy as np
import pytest

import war_env
from tests.agents.solver.test_solver import tiny_rules
from tests.support import ROOT, random_rules
from war_env import agents
from war_env.agents.solver import first_pass, layout, retrograde, stages, summary, tables
from war_env.agents.solver.graph import build_graph
from war_env.agents.solver.lookup import read_nodes
from war_env.agents.solver.nodes import FIRST_NODE, WON_NODE
from war_env.agents.solver.players import SolvedExact
from war_env.agents.solver.space import Root, Space, covered, fresh_deal

DECK = war_env.rules(ranks=3, suits=4)
NUMBERS = [381_150, 34_650, 15_849, 2952, 15_849, 62]


def edges_of(graph, node):
    return graph.edges[graph.offsets[node] : graph.offsets[node + 1]].astype(int)


def scores_on(graph, first_known):
    """Pots are settled until nothing changes, and then the battles, one further each time."""
    scores = np.zeros(len(graph.between_battles), int)
    scores[WON_NODE], level = 1, 1
    left = {
        n: edges_of(graph, n) for n in range(first_known, len(scores)) if len(edges_of(graph, n))
    }
    while (abs(scores) == level).any():
        for node in sorted(left, key=lambda node: (graph.between_battles[node], -node)):
            found = scores[left[node] >> 1] * (1 - 2 * (left[node] & 1))
            found[abs(found) > level] = 0
            if found.max() > 0 or found.all():
                size = level + graph.between_battles[node]
                scores[node] = size if found.max() > 0 else -size
                del left[node]
        level += 1
    return scores


def values_on(graph, first_known, scores):
    values = np.sign(scores).astype(float)
    for node in reversed(range(FIRST_NODE, first_known)):
        edges = edges_of(graph, node)
        found = values[edges >> 1] * (1 - 2 * (edges & 1))
        if graph.between_battles[node]:
            values[node] = sum(graph.chances[graph.offsets[node] :][: len(edges)] * found)
        elif len(edges):
            values[node] = found.max()
    return values


def reached_from(graph, nodes):
    found = set(nodes)
    while nodes:
        nodes = {edge >> 1 for node in nodes for edge in edges_of(graph, node)} - found
        found |= nodes
    return found


def pots_after(graph, nodes):
    return np.array([n for n in nodes if n >= FIRST_NODE and not graph.between_battles[n]], int)


def check(space, starts):
    graph, solved = build_graph(space), tables.solve_space(space)
    scores = scores_on(graph, space.first_known)
    values = values_on(graph, space.first_known, scores)
    known = [n for n in range(space.first_known, space.size) if len(edges_of(graph, n))]
    pots = pots_after(graph, reached_from(graph, {*starts, *known}))
    got_scores, got_values = read_nodes(solved._layout, solved._solved, pots)
    assert got_scores.tolist() == scores[pots].tolist()
    # To the last bit, since rounding decides between actions of the same value.
    assert (got_values + np.sign(got_scores)).tolist() == values[pots].tolist()
    return graph, scores, solved


@pytest.mark.parametrize("seed", range(33))
def test_scores_values_and_decisions_are_those_of_the_engines_graph(seed):
    rules = covered(tiny_rules(seed))
    space = Space(rules, fresh_deal(rules))
    graph, scores, solved = check(space, [space.start])
    if rules.split == "random":
        spans = space.battle_spans[space.battle_spans[:, 0] >= space.first_known]
        own = len(space.root.unseen[0])
        deals = {n for start, stop in spans for n in range(start + own, stop, space.cards + 1)}
        pots = [edges_of(graph, node) for node in pots_after(graph, reached_from(graph, deals))]
        results = [set(np.sign(scores[edges >> 1])) for edges in pots if len(edges) > 1]
        assert solved.summary[-2:].tolist() == [len(results), sum(len(r) > 1 for r in results)]


@pytest.mark.parametrize("seed", range(10))
def test_so_are_those_of_an_uneven_deal_of_a_part_of_the_deck(seed):
    short = ["lose", "last_card", "borrow", "draw", "short_war"][seed % 5]
    fields = {"ranks": 3, "suits": 2, "jokers": 0, "split": "random", "out_of_cards": short}
    rules = covered(random_rules(random.Random(seed), playable_by="solver", **fields))
    check(Space(rules, Root((), ((0,) * (3 + seed % 2), (0,) * (2 - seed % 2)))), [2, 3])


def test_so_are_those_after_wars_with_long_runs():
    rules = covered(war_env.rules(ranks=2, suits=5, face_down=3))
    check(Space(rules, fresh_deal(rules)), [FIRST_NODE])


def in_small_pieces(monkeypatch):
    monkeypatch.setattr(layout, "_WORTH_THREADS", 0)
    monkeypatch.setattr("loky.cpu_count", lambda: 3)
    for module in (retrograde, summary, first_pass):
        monkeypatch.setattr(module, "_POSITIONS_PER_CALL", 1 << 13)


def arrays_of(solution):
    return {name: array.tobytes() for name, array in solution._tables.arrays.items()}


def test_threads_and_pieces_change_nothing(monkeypatch):
    whole = agents.solve(DECK, cache=False)
    assert whole._tables.summary[:6].tolist() == NUMBERS
    in_small_pieces(monkeypatch)
    assert arrays_of(agents.solve(DECK, cache=False)) == arrays_of(whole)


@pytest.mark.parametrize("stage", stages.STAGE_NAMES)
def test_a_solve_goes_on_where_ctrl_c_stopped_it(stage, tmp_path):
    whole, first, second = [], [], []

    def stop(*report):
        first.append(report)
        if [name for _, _, name in first].count(stage) == 3:
            raise KeyboardInterrupt

    expected = agents.solve("mini", cache=False, progress=lambda *report: whole.append(report))
    with pytest.raises(KeyboardInterrupt):
        agents.solve("mini", cache=tmp_path, progress=stop)
    solution = agents.solve("mini", cache=tmp_path, progress=lambda *report: second.append(report))
    assert arrays_of(solution) == arrays_of(expected)
    assert second == whole[len(first) - 3 * (stage == "decisions") :]


def test_a_solve_that_is_killed_has_kept_its_work(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_SAVE_EVERY", -1)
    kept = []
    expected = agents.solve(
        "mini", tmp_path / "a", progress=lambda *_: kept.extend(map(_file, tmp_path.glob("a/*")))
    )
    name, data = kept[5]
    (tmp_path / name).write_bytes(data)
    reports = []
    solution = agents.solve("mini", tmp_path, progress=lambda *report: reports.append(report))
    assert arrays_of(solution) == arrays_of(expected)
    assert len(reports) == len(kept) - 5


def _file(path):
    return path.name, path.read_bytes()


def test_a_level_that_was_stopped_half_way_can_be_repeated():
    rules = covered("mini")
    plan, work = layout.TableLayout(Space(rules, fresh_deal(rules))), {}
    for count, _ in enumerate(stages.steps(plan, work)):
        if count == 4:
            work["step"][1] -= 1
            break
    assert list(stages.steps(plan, work))
    assert work["scores"].tobytes() == arrays_of(agents.solve("mini"))["scores"]


def place_among_orders(row):
    """How many orders of the same cards come before this one."""

    def orders(cards):
        repeats = (math.factorial(cards.count(rank)) for rank in set(cards))
        return math.factorial(len(cards)) // math.prod(repeats)

    before = 0
    for at, own in enumerate(row):
        for lower in {rank for rank in row[at:] if rank < own}:
            (rest := row[at:]).remove(lower)
            before += orders(rest)
    return before


def test_exact_reads_the_right_place_in_tables_of_sixteen_cards(monkeypatch):
    """Solving them takes minutes, so one win is put into empty ones, which take little memory."""
    for module in ("layout", "space"):
        monkeypatch.setattr(f"war_env.agents.solver.{module}.require_memory", lambda *_: None)
    rules, rng, checked = covered(war_env.rules(ranks=4)), random.Random(0), 0
    plan = layout.TableLayout(Space(rules, fresh_deal(rules)))
    assert plan.space.size > 2**31
    scores, halves, values = map(np.zeros, plan.sizes, (np.int16, np.int8, float))
    work = {"scores": scores, "halves": halves, "values": values, "summary": None}
    exact, (layer,) = SolvedExact(tables.Tables(plan, work)), plan.layers(layout.SCORES)
    for game in (war_env.Game(rules, seed) for seed in range(5)):
        while not game.over:
            pot, action = [rank for _, rank in game.pot], rng.choice(game.legal_actions())
            if len(pot) == 2 and game.battles > 8 and (loser := game.piles[1 - game.player]):
                row = [*loser, *game.piles[game.player], action, sum(pot) - action]
                place = plan.starts[layer, len(loser)] + place_among_orders(row)
                scores[place] = 3
                assert exact.decide(game) == action
                scores[place], checked = 0, checked + 1
            game.apply(action)
    assert checked > 12


def test_a_stored_solution_without_edges_opens():
    path = ROOT / "tests" / "stored" / "format_2" / "solution_in_runs.pickle.gz"
    stored = pickle.loads(gzip.decompress(path.read_bytes()))
    assert arrays_of(stored) == arrays_of(agents.solve(stored.rules))
    assert stored.value("A K Q / K Q A") == agents.solve(stored.rules).value("A K Q / K Q A")

import warnings

import numpy as np
import pytest

from war_env.experiments.evaluation.stats.equilibria import (
    alpha_rank,
    alpha_rank_of_sides,
    nash_mixture,
)

ROCK_PAPER_SCISSORS = np.array([[0.0, -1, 1], [1, 0, -1], [-1, 1, 0]])


def tables(count, whole):
    """Whole numbers give ties, and so many equilibria."""
    rng = np.random.default_rng(whole)
    while count:
        size = (rng.integers(2, 9),) * 2
        upper = np.triu(rng.integers(-1, 2, size) if whole else rng.uniform(-1, 1, size), 1)
        if len(np.unique(upper - upper.T, axis=0)) == len(upper):
            count -= 1
            yield (upper - upper.T) / 1.0


def with_copy(table, agent):
    order = [*range(len(table)), agent]
    return table[np.ix_(order, order)]


@pytest.mark.parametrize("whole", [False, True])
def test_nash_agrees_with_openspiel(whole):
    pyspiel = pytest.importorskip("pyspiel")
    from open_spiel.python.algorithms.nash_averaging import nash_averaging

    for table in tables(25, whole):
        with warnings.catch_warnings(action="ignore"):
            theirs, _ = nash_averaging(pyspiel.create_matrix_game(table, -table))
        assert nash_mixture(table) == pytest.approx(theirs.ravel(), abs=2e-4)


def test_nash_of_two_sides_agrees_with_openspiel():
    pyspiel = pytest.importorskip("pyspiel")
    from open_spiel.python.algorithms.nash_averaging import nash_averaging

    for table in np.random.default_rng(0).uniform(-1, 1, (5, 4, 5)):
        table = (table - table.min(axis=0)) / np.ptp(table, axis=0)  # as theirs scales each column
        (rows, columns), _ = nash_averaging(pyspiel.create_matrix_game(table, -table), a_v_a=False)
        assert nash_mixture(table) == pytest.approx(rows.ravel(), abs=2e-4)
        assert nash_mixture(-table.T) == pytest.approx(columns.ravel(), abs=2e-4)


@pytest.mark.parametrize("scale", [0.001, 0.05])  # theirs overflows for larger payoffs
def test_alpha_rank_agrees_with_openspiel(scale):
    alpharank = pytest.importorskip("open_spiel.python.egt.alpharank")

    for table in [*tables(10, False), *tables(10, True)]:
        theirs = alpharank.compute([scale * table])[2]
        assert alpha_rank(scale * table) == pytest.approx(theirs, abs=1e-8)
    for table in np.random.default_rng(0).uniform(-scale, scale, (5, 3, 4)):
        theirs = alpharank.compute([table, -table])[2]
        assert alpha_rank_of_sides(table).ravel() == pytest.approx(theirs, abs=1e-8)


def test_alpha_rank_takes_the_largest_payoffs():
    assert alpha_rank(ROCK_PAPER_SCISSORS) == pytest.approx([1 / 3] * 3)
    assert alpha_rank(np.array([[0.0, -1], [1, 0]])).tolist() == [0, 1]


@pytest.mark.parametrize("whole", [False, True])
def test_a_copy_only_shares_its_agents_weight(whole):
    for table in tables(25, whole):
        *others, copy = nash_mixture(with_copy(table, 0))
        assert copy == others[0]
        assert [2 * copy, *others[1:]] == pytest.approx(nash_mixture(table), abs=1e-6)


def test_no_agent_beats_the_mixture_of_a_large_table_with_tiny_payoffs():
    rng = np.random.default_rng(0)
    for _ in range(5):
        upper = np.triu(rng.integers(-2, 3, (60, 60)) * 10.0 ** rng.integers(-5, 0, (60, 60)), 1)
        weights = nash_mixture(upper - upper.T)
        assert weights.min() >= 0
        assert weights.sum() == pytest.approx(1)
        assert ((upper - upper.T) @ weights).max() < 1e-8

import pytest

from war_env import casino, experiments


def test_simulated_edges_agree_with_the_exact_ones():
    calls = []
    edges = experiments.casino_edges(1, 8, 100_000, progress=lambda *call: calls.append(call))
    for bet, exact in casino.house_edges(1, 8).items():
        value, low, high = edges[bet]
        assert abs(value - exact) < high - low < 3
    assert calls[-1] == (400_000, 400_000)


def test_casino_edges_refuses_a_single_hand():
    with pytest.raises(ValueError, match="hands"):
        experiments.casino_edges(hands=1)

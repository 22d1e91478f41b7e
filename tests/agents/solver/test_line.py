import itertools
import pickle

import pytest

import war_env
from war_env import agents

SMALL = war_env.rules(ranks=3, suits=2)


def test_every_line_of_a_deck_is_a_game_that_ends_as_promised():
    solution, endless = agents.solve(SMALL), 0
    for cards in sorted(set(itertools.permutations([1, 1, 2, 2, 3, 3]))):
        deal = [cards[:3], cards[3:]]
        line, game = solution.line(deal), war_env.Game(SMALL, deal=deal)
        for action in line.actions:
            game.apply(action)
        assert line.value == solution.value(deal) == game.payoffs[0]
        assert line.battles == (game.battles if line.value else None)
        assert game.over == (not line.period)
        assert len(str(line).splitlines()) == line.game.battles
        endless += line.period > 0
    assert endless


def test_a_deal_is_solved_whatever_the_deck():
    with pytest.raises(ValueError):
        agents.solve("classic")
    line = agents.solve_deal("classic", "A K Q / K Q A")
    small = agents.solve(SMALL).line("A K Q / K Q A")
    assert (line.value, line.battles, str(line)) == (small.value, small.battles, str(small))
    assert pickle.loads(pickle.dumps(line)) == line


def test_rules_that_cannot_be_solved_are_refused():
    with pytest.raises(ValueError, match="players=2"):
        agents.solve_deal("three_player", "A / K / Q")

import copy
import pickle

import numpy as np
import pytest

import war_env
from tests.support import position, python
from war_env import Event, Game


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"players": 9}, "players must be a whole number from 2 to 8"),
        ({"players": True}, "players must be"),
        ({"ranks": 64, "suits": 9}, "ranks \\* suits"),
        ({"ranks": 1, "suits": 2, "players": 3}, "a card for each"),
        ({"face_down": 17}, "face_down"),
        ({"max_battles": 0}, "max_battles"),
        ({"low_wins": "yes"}, "low_wins must be true or false"),
        ({"out_of_cards": "borow"}, "Did you mean 'borrow'"),
        ({"split": "colours", "suits": 3}, "split='colours'"),
        ({"winnings": "aside", "prisoners": True}, "winnings='aside'"),
        ({"underdog": True, "face_down": 0}, "underdog needs"),
        ({"player": 3}, "Did you mean 'players'"),
        ({"preset": "clasic"}, "Did you mean 'classic'"),
    ],
)
def test_impossible_rules_name_their_cause(fields, message):
    with pytest.raises(ValueError, match=message):
        war_env.rules(**fields)


def test_a_two_card_pot_is_one_decision():
    game = Game(deal=[[13, 2], [5, 7]])
    assert (game.player, game.phase, game.legal_actions()) == (0, "order", [5, 13])
    assert game.events == [
        Event("face_up", 1, 0, (13,), 0),
        Event("face_up", 1, 1, (5,), 0),
        Event("won", 1, 0, (13, 5)),
    ]
    game.apply(5)
    assert game.events[:2] == [Event("put", 1, 0, (5,)), Event("put", 1, 0, (13,))]
    assert (game.piles, game.pot, game.player) == ([[5, 13], []], [(0, 2), (1, 7)], 1)


@pytest.mark.parametrize("action", [0, 6, 14, -1, 5.0, "5", None, True, np.array([5])])
def test_a_wrong_action_changes_nothing(action):
    game = Game(deal=[[13, 2], [5, 7]])
    before = position(game)
    with pytest.raises(ValueError, match="action"):
        game.apply(action)
    assert position(game) == before


@pytest.mark.parametrize(
    "twin_of", [Game.copy, copy.deepcopy, lambda game: pickle.loads(pickle.dumps(game, 5))]
)
def test_a_copy_goes_on_alike_and_apart(twin_of):
    game = Game(war_env.rules("prisoners", winnings="reshuffle"), seed=1)
    agent = war_env.agents.load("random")
    for _ in range(30):
        game.apply(agent.decide(game))
    twin, before = twin_of(game), position(game)
    while not twin.over:
        twin.apply(agent.decide(twin))
    assert position(game) == before
    while not game.over:
        game.apply(agent.decide(game))
    assert (position(game), game.events) == (position(twin), twin.events)
    with pytest.raises(ValueError, match="over"):
        game.apply(0)


def test_a_colour_split_gives_each_half_of_every_rank():
    piles = Game("tod_und_leben", seed=5).state.start.piles(0)
    assert [sorted(pile) for pile in piles] == [sorted([*range(1, 9)] * 2)] * 2


def test_importing_loads_nothing_heavy():
    loaded = python("import sys, war_env; print(*sys.modules)").split()
    assert not {"torch", "matplotlib", "pygame", "typer", "rich", "ray"} & set(loaded)
    assert "torch" not in python("import sys, war_env.experiments; print(*sys.modules)").split()

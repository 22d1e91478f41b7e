import itertools
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

import war_env
from tests.support import ROOT
from war_env import agents
from war_env.agents.solver import beliefs
from war_env.agents.solver.response import Opposition, payoff_of, reply_to
from war_env.agents.solver.space import Space, covered, fresh_deal

RULES = war_env.rules("mini", ranks=3, max_battles=12)
UNCUT = covered(RULES)
SPACE = Space(UNCUT, fresh_deal(RULES))
DEALS = [[deck[:3], deck[3:]] for deck in map(list, {*itertools.permutations([1, 2, 3] * 2)})]


def best_with_memory(worlds, seat):
    """By brute force, from games that look alike to `seat`, each with its opponent and weight."""
    total, alike = 0, defaultdict(list)
    for game, opponent, weight in worlds:
        while not game.over and game.player != seat:
            game.apply(opponent.decide(game))
        if game.over:
            total += weight * game.payoffs[seat]
        else:
            alike[tuple(map(repr, game.story()))].append((game, opponent, weight))
    for same in alike.values():
        values = []
        for action in same[0][0].legal_actions():
            after = [(game.copy(), *rest) for game, *rest in same]
            for game, *_ in after:
                game.apply(action)
            values.append(best_with_memory(after, seat))
        total += max(values)
    return total


def test_a_mixtures_exploitability_is_that_of_a_responder_who_remembers_everything():
    members = {agents.load("high_first"): 0.5, agents.load("own_last"): 0.3}
    members[agents.best_response(UNCUT, "low_first")] = 0.2
    worlds = [
        (war_env.Game(RULES, deal=deal), member, chance / len(DEALS))
        for deal in DEALS
        for member, chance in members.items()
    ]
    found = agents.exploitability(UNCUT, members)
    assert found == pytest.approx(best_with_memory(worlds, seat=0))
    told = sum(chance * agents.exploitability(UNCUT, each) for each, chance in members.items())
    mixture = agents.load(members)
    assert 0 < payoff_of(SPACE, reply_to(SPACE, mixture), mixture) <= found + 1e-9 < told - 0.01


@pytest.mark.parametrize("opponent", ["seat_order", "counter", "exact"])
def test_an_exact_payoff_is_that_of_playing_every_deal(opponent):
    response = reply_to(SPACE, agents.load("high_first + 2*seat_order + random"))
    rules = war_env.rules(RULES, max_battles=1000)
    first = war_env.simulate(rules, [response, opponent], deals=DEALS).payoffs[:, 0]
    second = war_env.simulate(rules, [opponent, response], deals=DEALS).payoffs[:, 1]
    played = (first.mean() + second.mean()) / 2
    assert payoff_of(SPACE, response, agents.load(opponent)) == pytest.approx(played)


def test_members_that_play_at_random_give_a_bound_and_are_refused_an_exact_figure():
    mixture = agents.load("random + high_first")
    bound, is_exact = Opposition(SPACE, mixture).exploitability()
    assert not is_exact
    assert bound >= payoff_of(SPACE, reply_to(SPACE, mixture), mixture) > 0
    with pytest.raises(ValueError, match="which of its members plays is hidden"):
        agents.exploitability(UNCUT, mixture)
    with pytest.raises(ValueError, match="which of its members plays is hidden"):
        agents.best_response(UNCUT, "low_first + high_first")


def test_too_many_beliefs_are_refused_with_a_bound(monkeypatch):
    names = ["high_first", "low_first", "own_first", "own_last", "latest_first", "counter", "exact"]
    rules = war_env.rules("mini", ranks=2, suits=4)
    exact = agents.exploitability(rules, " + ".join(names))
    monkeypatch.setattr(beliefs, "MAX_BELIEFS", 1)
    monkeypatch.setattr(beliefs, "_EDGES_PER_BELIEF", 0)
    with pytest.raises(ValueError, match="at most") as refusal:
        agents.exploitability(rules, " + ".join(names))
    assert float(str(refusal.value).split()[-1]) > exact


@pytest.fixture
def stored():
    return shutil.copytree(ROOT / "tests" / "stored" / "format_3" / "league", Path("league"))


def test_a_stored_league_plays_as_it_did(stored):
    """Its one round answered high_first, so its table wins all that can be won from that."""
    payoff = payoff_of(SPACE, agents.best_response(UNCUT, "high_first"), agents.load("high_first"))
    played = war_env.simulate(RULES, [stored, "high_first"], deals=DEALS).payoffs[:, 0].mean()
    assert played == pytest.approx(payoff)
    assert payoff > payoff_of(SPACE, agents.load("exact"), agents.load("high_first"))


def test_a_damaged_table_is_refused_or_plays_legally(stored):
    choices = np.load(stored / "response_0.npz")["choices"]
    np.savez(stored / "response_0.npz", choices=np.full_like(choices, 7))
    as_exact = war_env.simulate(RULES, ["exact", "random"], 50).battles
    assert (war_env.simulate(RULES, [stored, "random"], 50).battles == as_exact).all()
    np.savez(stored / "response_0.npz", choices=choices[:, 1:])
    with pytest.raises(ValueError, match="damaged, or of another deck"):
        agents.load(stored)

import functools
import itertools
import random

import numpy as np
import pytest

import war_env
from tests.reference import Reference
from tests.support import BASELINES, Lowest, deck_of, random_rules
from war_env import agents, experiments
from war_env.agents.solver.space import covered

SMALL = war_env.rules(ranks=3, suits=2)


def all_deals(rules):
    dealt = rules.deck_size if rules.leftovers == "dealt" else rules.deck_size // 2 * 2
    half, orders = (dealt + 1) // 2, itertools.permutations(deck_of(rules))
    deals = {(cards[:half], cards[half:dealt]) for cards in orders}
    by_colour = rules.split == "colours"
    return sorted(deal for deal in deals if not by_colour or sorted(deal[0]) == sorted(deal[1]))


def brute_force(rules, deals):
    """The value of any position between battles, by minimax on the reference, pass after pass."""
    one_battle = war_env.rules(rules, max_battles=1)

    @functools.cache
    def battle(piles):
        """Who chooses, and each position or payoff that the next battle can lead to."""
        pending, winner, results = [()], 0, set()
        while pending:
            actions, reference = pending.pop(), Reference(one_battle, piles)
            decisions = reference.play()
            try:
                for action in (None, *actions):
                    winner, _, legal = decisions.send(action)
                pending += [(*actions, action) for action in legal]
            except StopIteration:
                ended = round(reference.payoffs[0])
                results.add(tuple(map(tuple, reference.piles)) if reference.cut else ended)
        return winner, results

    values, pending = {-1: -1, 0: 0, 1: 1}, list(deals)
    while pending:
        if (piles := pending.pop()) not in values:
            values[piles] = 0
            pending += battle(piles)[1]
    while True:
        before = dict(values)
        for piles in list(values)[3:]:
            winner, results = battle(piles)
            values[piles] = (min if winner else max)(before[result] for result in results)
        if values == before:
            return values


@pytest.mark.parametrize(
    ("rules", "results", "against_random"),
    [(SMALL, (29, 32, 29), 0.228307), (war_env.rules("mini"), (1029, 462, 1029), 0.422457)],
)
def test_known_figures(rules, results, against_random):
    solution = agents.solve(rules)
    assert (solution.won, solution.drawn, solution.lost) == results
    assert round(agents.best_response(rules, "random").value, 6) == against_random


def tiny_rules(seed):
    rng = random.Random(seed)
    decks = [(3, 2, 0), (3, 2, 0), (2, 3, 0), (5, 1, 0), (4, 1, 0), (2, 2, 0)]
    decks += [(2, 2, 1), (2, 2, 2), (3, 1, 2), (4, 1, 1), (3, 1, 3)]
    ranks, suits, jokers = decks[seed % len(decks)]
    return random_rules(
        rng,
        ranks=ranks,
        suits=suits,
        jokers=jokers,
        playable_by="solver",
        out_of_cards=["lose", "last_card", "borrow", "draw", "short_war"][seed % 5],
    )


def test_the_tiny_rules_hold_every_house_rule():
    tried = [tiny_rules(seed) for seed in range(33)]
    assert any(rules.jokers and rules.split == "colours" for rules in tried)
    assert any(rules.jokers and rules.weakest_beats_strongest for rules in tried)
    assert any(rules.deck_size % 2 and rules.leftovers == "dealt" for rules in tried)


@pytest.mark.parametrize("seed", range(33))
def test_brute_force_agrees(seed):
    rules = tiny_rules(seed)
    deals = all_deals(rules)
    expected, solution = brute_force(rules, deals), agents.solve(covered(rules))
    values = [expected[deal] for deal in deals]
    assert (solution.won, solution.drawn, solution.lost) == tuple(map(values.count, (1, 0, -1)))
    for piles in random.Random(0).sample(list(expected)[3:], min(len(expected) - 3, 60)):
        if rules.split == "random" or piles in deals:
            assert solution.value(piles) == expected[piles], piles


@pytest.mark.parametrize("seed", range(33))
def test_exact_cannot_be_exploited_and_nobody_is_below_zero(seed):
    rules = covered(tiny_rules(seed))
    assert abs(agents.best_response(rules, "exact").value) < 1e-6
    assert agents.exploitability(rules, BASELINES[seed % len(BASELINES)]) >= 0


@pytest.mark.parametrize("opponent", ["random", "counter", "exact:view=open"])
def test_exact_finishes_won_games_and_holds_drawn_ones(opponent):
    rules, solution = war_env.rules("mini", max_battles=200), agents.solve("mini")
    deals = (war_env.Game(rules, index=index).state.start.piles(0) for index in range(300))
    values = np.array([solution.value(deal) for deal in deals])
    payoffs = war_env.simulate(rules, ["exact:view=open", opponent], 300).payoffs[:, 0]
    assert (payoffs >= values).all()


def test_exact_wins_what_is_won_once_all_cards_are_known():
    solution, rng, checked = agents.solve("mini"), random.Random(0), 0
    exact = solution.agent
    for index in range(150):
        game, promised = war_env.Game(war_env.rules("mini", max_battles=200), index=index), -1
        while not game.over:
            twin = game.copy()
            game.apply(rng.choice(game.legal_actions()) if game.player else exact.decide(game))
            last_card = len(twin.pot) == 2 and not twin.state.record["unseen"].any()
            if last_card:
                piles = twin.piles
                piles[twin.player] += [event.ranks[0] for event in game.events[:2]]
                if all(piles):
                    promised, checked = max(promised, solution.value(piles)), checked + 1
        assert game.payoffs[0] >= promised
    assert checked > 300


class Wavering:
    def probabilities(self, observations, masks):
        weights = masks * np.arange(1, masks.shape[1] + 1)
        return weights / weights.sum(axis=1, keepdims=True)

    def act(self, observations, masks):
        chances = self.probabilities(observations, masks)
        return (chances.cumsum(axis=1) > self.rng.random((len(masks), 1))).argmax(axis=1)

    rng = np.random.default_rng(0)


@pytest.mark.parametrize(
    "opponent", ["random", "counter", "seat_order", "latest_first", "trained", Lowest(), Wavering()]
)
def test_a_best_response_earns_its_value(opponent):
    response = agents.best_response("mini", opponent)
    rules = war_env.rules("mini", max_battles=400)
    payoff = experiments.compare(rules, [response, opponent], 20_000).matches[0].payoff
    assert abs(payoff.value - response.value) <= 1.6 * (payoff.high - payoff.value)


@pytest.mark.parametrize("opponent", ["random", "seat_order", "exact"])
def test_a_best_response_earns_its_value_when_seat_0_has_a_card_more(opponent):
    rules = war_env.rules(SMALL, jokers=1, leftovers="dealt", weakest_beats_strongest=True)
    response, rules = agents.best_response(rules, opponent), war_env.rules(rules, max_battles=200)
    payoff = experiments.compare(rules, [response, opponent], 10_000).matches[0].payoff
    assert abs(payoff.value - response.value) <= 1.6 * (payoff.high - payoff.value)


def test_a_deal_of_the_whole_game_can_be_solved_if_it_is_small():
    results = war_env.simulate("classic", "exact:view=open", deal="A K 2 / 3 Q 4")
    expected = brute_force(war_env.rules(), [((13, 12, 1), (2, 11, 3))])
    assert results.payoffs[0, 0] == expected[(13, 12, 1), (2, 11, 3)] == 1


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"players": 3}, "players=2"),
        ({"prisoners": True}, "in secret"),
        ({"winnings": "reshuffle"}, "winnings='bottom'"),
        ({"out_of_cards": "restart"}, "shuffles in mid-game"),
        ({"secret_order": True}, "hides information"),
        ({"at_limit": "most_cards"}, "use at_limit='cut'"),
        ({"ranks": 13, "suits": 4}, r"would need about 10\^\d+ GB"),
        ({"ranks": 5, "suits": 4}, r"would need [\d,.]+ GB.*`war exploit`"),
    ],
)
def test_what_cannot_be_solved_is_refused(fields, message):
    with pytest.raises(ValueError, match=message):
        agents.solve(war_env.rules("mini", **fields))


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        ("search", "random rollouts"),
        ("exact:view=open", "sees unseen cards"),
        (war_env.FunctionPolicy(min, "mini"), "not declared `deterministic`"),
        (war_env.FunctionPolicy(min, "mini", history=2, deterministic=True), "remembers"),
    ],
)
def test_agents_without_an_exact_response_are_refused(agent, message):
    with pytest.raises(ValueError, match=message):
        agents.exploitability("mini", agent)


@pytest.mark.parametrize(
    "damage", [lambda data: data[:200], lambda data: data[:900] + b"\x7f\x7e" + data[902:]]
)
def test_tables_are_cached_and_a_damaged_file_is_rebuilt(damage, tmp_path):
    solution = agents.solve(SMALL, cache=tmp_path)
    (path,) = tmp_path.iterdir()
    whole, inode = path.read_bytes(), path.stat().st_ino
    assert agents.solve(SMALL, cache=tmp_path) == solution
    assert path.stat().st_ino == inode
    path.write_bytes(damage(whole))
    assert agents.solve(SMALL, cache=tmp_path) == solution
    assert path.read_bytes() == whole

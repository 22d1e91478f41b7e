"""A rival's order shows nowhere, until a card tells."""

import collections
import itertools
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import war_env
from tests.support import BASELINES, SLOW, any_rules, deck_of
from war_env.agents import load

AGENTS = [*BASELINES, "counter:memory=2", "search:rollouts=2"]


def all_that_shows(game, seat):
    views = [game.observe(seat, view, 5).tolist() for view in ("table", "cards", "counting")]
    return views, game.events, game.events_for(seat), list(game.story())


def finish_order(game, rng, seat, shown):
    """Order the pot at random. Meanwhile the seat must see what it saw before."""
    battle = game.battles
    while game.phase == "order" and game.battles == battle:
        assert all_that_shows(game, seat) == shown
        game.apply(rng.choice(game.legal_actions()))


@settings(max_examples=120)
@given(any_rules(most_ranks=7, secret_order=True, winnings="bottom"), st.integers(0, 999))
def test_two_games_that_differ_in_a_rivals_order_look_the_same(rules, seed):
    game, rng, agents = war_env.Game(rules, seed), random.Random(seed), list(map(load, AGENTS))
    twin, seat = game.copy(), seed % rules.players
    for _ in range(25):
        if list(game.story()) != list(twin.story()) or game.over:
            break  # a card has told them apart
        assert all_that_shows(game, seat) == all_that_shows(twin, seat)
        if game.player == seat:
            for agent in agents:
                assert agent.values(game) == agent.values(twin), agent
            worlds = [own.resample(seat, 1) for own in (game, twin)]
            assert len({own.state.states.cards.tobytes() for own in worlds}) == 1
        if game.player != seat and game.phase == "order":
            shown = all_that_shows(game, seat)
            for own in (game, twin):
                finish_order(own, rng, seat, shown)
        else:
            action = rng.choice(game.legal_actions())
            game.apply(action), twin.apply(action)


def test_what_each_side_knows_of_a_war():
    game = war_env.Game("secret", deal=[[5, 1, 13, 9, 9], [5, 2, 3, 4, 4]])
    for action in (3, 13):
        game.apply(action)
    own, rival = (war_env.decode(game.observe(seat, history=3), game.rules) for seat in (0, 1))
    assert (own.piles[0, :4].tolist(), own.ordered, own.pot_size) == ([0, 0, 3, 13], 2, 4)
    assert (rival.pile_sizes.tolist(), rival.ordered, rival.pot_size) == ([2, 2], 0, 6)
    assert [own.history_ranks.tolist(), rival.history_ranks.tolist()] == [[13, 3, 0], [0, 0, 0]]
    assert [event.ranks for event in game.events_for(0)[-2:]] == [(3,), (13,)]
    assert game.events[-1].kind == "won"
    for action in (1, 2):
        game.apply(action)
    own, rival = (war_env.decode(game.observe(seat, history=3), game.rules) for seat in (0, 1))
    assert own.piles[0, 1:7].tolist() == [3, 13, 1, 2, 5, 5]
    assert not rival.piles[1].any()
    assert own.packets[0, 1:7].tolist() == rival.packets[1, 1:7].tolist() == [13, 5, 5, 3, 2, 1]
    assert rival.joined[1, :8].tolist() == [0, 0, 1, 1, 1, 1, 1, 0]
    assert [own.history_ranks.tolist(), rival.history_ranks.tolist()] == [[5, 5, 2], [13, 5, 5]]
    told = [[e.ranks[0] for e in events[:6]] for events in (game.events_for(0), game.events)]
    assert told == [[3, 13, 1, 2, 5, 5], [13, 5, 5, 3, 2, 1]]
    assert war_env.decode(game.observe(1, "open"), game.rules, "open").piles[1, 1] == 3


def test_counter_reads_packets():
    results = war_env.simulate("secret", ["counter", "random"], 40_000)
    blind = war_env.simulate("secret", ["counter:memory=0", "random"], 40_000)
    assert results.payoffs[:, 0].mean() > blind.payoffs[:, 0].mean() + 0.02


def test_cycles_are_found_and_are_those_of_the_open_game():
    seats = ["high_first", "low_first"]
    secret, public = (war_env.simulate(p, seats, 300) for p in ("secret", "classic"))
    both = (secret.period > 0) & (public.period > 0)
    assert both.sum() > 20
    assert not (secret.period[both] % public.period[both]).any()
    assert np.array_equal(secret.payoffs, public.payoffs)


def spread(game, chance, seat):
    """The games that `random` leads to, up to this seat's turn, with their chances."""
    if game.over or game.player == seat:
        yield game, chance
        return
    pot = collections.Counter(rank for _, rank in game.pot)
    for rank, count in pot.items():
        (after := game.copy()).apply(rank)
        yield from spread(after, chance * count / pot.total(), seat)


def best_response_value(rules, seat, counts_battles):
    """Value iteration over what the seat observes. Any leak would raise it."""
    beliefs, waiting = {}, []

    def sort_out(games):
        paid, groups = 0.0, collections.defaultdict(dict)
        for game, chance in (own for start in games for own in spread(*start, seat)):
            if game.over:
                paid += chance * game.payoffs[seat]
                continue
            key = game.observe(seat).tobytes(), game.battles * counts_battles
            groups[key].setdefault(str(game.piles), [game, 0.0])[1] += chance
        reached = []
        for key, group in groups.items():
            total = sum(chance for _, chance in group.values())
            if key not in beliefs:
                beliefs[key] = len(beliefs)
                waiting.append([(game, chance / total) for game, chance in group.values()])
            reached.append((beliefs[key], total))
        return paid, reached

    def after(game, action):
        (game := game.copy()).apply(action)
        return game

    decks, half = set(itertools.permutations(deck_of(rules))), rules.deck_size // 2
    deals = (war_env.Game(rules, deal=[deck[:half], deck[half:]]) for deck in sorted(decks))
    root, choices = sort_out((game, 1 / len(decks)) for game in deals), []
    for belief in waiting:  # which grows meanwhile
        actions = belief[0][0].legal_actions()
        choices.append([sort_out((after(g, a), c) for g, c in belief) for a in actions])

    def worth(paid, reached):
        return paid + sum(chance * values[node] for node, chance in reached)

    values, change = [0.0] * len(choices), 1
    while change > 1e-10:
        before, values = values, [max(worth(*own) for own in options) for options in choices]
        change = max(abs(old - new) for old, new in zip(before, values, strict=True))
    return worth(*root)


@pytest.mark.parametrize(
    ("ranks", "battles", "secret", "value"),
    [
        (3, 6, False, 0.144444),
        (3, 6, True, 0.119444),
        (3, None, False, 0.228307),
        (3, None, True, 0.129722),
        pytest.param(4, 6, False, 0.101689, marks=[SLOW, pytest.mark.timeout(1200)]),
        pytest.param(4, 6, True, 0.061659, marks=[SLOW, pytest.mark.timeout(1200)]),
    ],
)
def test_the_exact_best_response_to_random(ranks, battles, secret, value):
    rules = war_env.rules(ranks=ranks, suits=2, secret_order=secret, max_battles=battles or 10**6)
    # The rules favour neither seat, so one of them stands for both.
    assert best_response_value(rules, 0, bool(battles)) == pytest.approx(value, abs=1e-6)

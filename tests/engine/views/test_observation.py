import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import war_env
from tests.support import BASELINES, VIEWS, WITH_DECISIONS, any_rules, random_rules
from war_env.agents import load
from war_env.engine.state import PLAY
from war_env.observation import SHAPING, layout
from war_env.ruleset import FIELDS


def with_other_secrets(game, rng):
    """The same game to its players: other unseen cards, shuffles to come and secret choices."""
    twin = game.copy()
    rules, record, cards = twin.rules, twin.state.record, twin.state.states.cards[0]
    ring, places = twin.state.states.rule_record["ring"], {}
    for seat in range(rules.players):
        own = [
            seat * ring + (record["top"][seat] + n) % ring for n in range(record["unseen"][seat])
        ]
        places.setdefault(seat if record["known_mix"] >> seat & 1 else None, []).extend(own)
        if record["phase"] == PLAY and seat < game.player and game.prisoners[seat]:
            record["choice"][seat] = rng.choice(game.prisoners[seat])
    seen = war_env.decode(game.observe(0), rules)
    located = getattr(seen, "unseen_by_seat", np.zeros((1, rules.top_rank), int)).sum(axis=0)
    anywhere = np.repeat(np.arange(1, rules.top_rank + 1), seen.unseen - located).tolist()
    for seat, slots in places.items():
        cards[slots] = rng.sample(anywhere if seat is None else cards[slots].tolist(), len(slots))
    record["shuffle_key"] = rng.getrandbits(64)
    return twin


def assert_nothing_leaks(game, names, rng, steps):
    agents, changed = [load(name) for name in names], False
    for _ in range(steps):
        if game.over:
            break
        twin = with_other_secrets(game, rng)
        changed |= twin.piles != game.piles
        for seat in range(game.rules.players):
            for view in ("table", "cards", "counting"):
                assert np.array_equal(game.observe(seat, view, 3), twin.observe(seat, view, 3))
        for agent in agents:
            assert agent.decide(game) == agent.decide(twin), agent
        game.apply(rng.choice(game.legal_actions()))
    return changed


@settings(max_examples=150)
@given(any_rules(most_ranks=9), st.integers(0, 999))
def test_hidden_cards_change_no_observation_and_no_choice(rules, seed):
    names = [*BASELINES, "counter:memory=2", "search:rollouts=2"]
    assert_nothing_leaks(war_env.Game(rules, seed), names, random.Random(seed), 15)


@pytest.mark.parametrize("preset", WITH_DECISIONS)
def test_hidden_cards_change_no_choice_of_the_strong_agents(preset):
    names = ["trained", "search", *["exact"] * (preset == "mini")]
    games = (war_env.Game(preset, seed) for seed in range(30 if preset == "mini" else 2))
    assert sum(assert_nothing_leaks(game, names, random.Random(0), 40) for game in games)


def test_the_open_view_does_show_hidden_cards():
    game = war_env.Game()
    twin = with_other_secrets(game, random.Random(0))
    assert not np.array_equal(game.observe(0, "open"), twin.observe(0, "open"))


@settings(max_examples=150)
@given(any_rules(most_ranks=9), st.integers(0, 999))
def test_decoding_gives_back_the_position_as_the_observer_sits(rules, seed):
    game, rng = war_env.Game(rules, seed), random.Random(seed)
    for _ in range(25):
        seat = rng.randrange(rules.players)
        order = [(seat + steps) % rules.players for steps in range(rules.players)]
        for view in VIEWS:
            numbers = game.observe(seat, view, history=5)
            assert numbers.dtype == np.float32
            assert 0 <= numbers.min() <= numbers.max() <= 1
        seen = war_env.decode(numbers, rules, "open")

        def counts(ranks):
            return [ranks.count(rank) for rank in range(1, rules.top_rank + 1)]

        assert [list(filter(None, pile)) for pile in seen.piles] == [game.piles[s] for s in order]
        assert seen.pile_sizes.tolist() == [len(game.piles[s]) for s in order]
        assert seen.pot.tolist() == counts([rank for _, rank in game.pot])
        assert seen.player.tolist() == [s == game.player for s in order]
        if rules.prisoners:
            assert seen.prisoners.tolist() == [counts(game.prisoners[s]) for s in order]
        if rules.winnings != "bottom":
            assert seen.won.tolist() == [counts(game.won[s]) for s in order]
        if game.over:
            break
        game.apply(rng.choice(game.legal_actions()))


def test_the_card_that_a_pot_will_meet_is_at_a_fixed_place():
    game = war_env.Game(deal=[[1, 2, 13], [5, 9, 4]])
    game.apply(5)
    game.apply(2)
    seen = war_env.decode(game.observe(0, history=3), game.rules)
    assert game.piles == [[], [5, 1, 2, 9]]
    assert seen.meets.argmax(axis=1).tolist() == [5 - 1, 1 - 1, 2 - 1]
    assert seen.history_ranks.tolist() == [9, 2, 1]
    assert seen.history_seats.tolist() == [2, 2, 2]


def test_classic_needs_under_256_numbers():
    assert len(war_env.Game().observe(0)) < 256


def test_decoding_with_other_rules_is_refused():
    with pytest.raises(ValueError, match="has 235 numbers"):
        war_env.decode(war_env.Game().observe(0), "prisoners")


@settings(max_examples=60)
@given(any_rules(), st.integers(0, 999))
def test_the_cards_view_has_one_shape_and_tells_the_rules_apart(rules, seed):
    shape = {name: getattr(rules, name) for name in SHAPING}
    other = random_rules(random.Random(seed), **shape)
    assert layout(rules, "cards").fields == layout(other, "cards").fields
    seen = [
        war_env.decode(war_env.Game(own).observe(0, "cards"), rules, "cards")
        for own in (rules, other)
    ]
    for name in set(FIELDS) - {*SHAPING, "max_battles"}:
        same = np.array_equal(*(getattr(own, f"rule_{name}") for own in seen))
        assert same == (getattr(rules, name) == getattr(other, name)), name


@settings(max_examples=60)
@given(any_rules(), st.integers(0, 999))
def test_the_cards_view_knows_what_counting_does_and_works_nothing_out(rules, seed):
    game = war_env.play_game(war_env.rules(rules, max_battles=seed % 9 + 1), seed=seed)
    cards, counting = (
        vars(war_env.decode(game.observe(1, v), rules, v)) for v in ("cards", "counting")
    )
    for name in cards.keys() & counting.keys():
        assert np.array_equal(cards[name], counting[name]), name
    assert {"piles", "pot", "unseen"} <= cards.keys()
    assert not {"strength", "best_cards", "meets", "lead"} & cards.keys()


def test_the_battles_left_show_only_where_they_decide():
    def left(view, **fields):
        game = war_env.Game(war_env.rules(**fields))
        return getattr(
            war_env.decode(game.observe(0, view), game.rules, view), "battles_left", None
        )

    assert [left(view, at_limit="most_cards", max_battles=4) for view in VIEWS] == [0.75] * 4
    assert [left(view, max_battles=4) for view in VIEWS] == [None, 0, None, None]

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import war_env
from tests.reference import Reference
from tests.support import FIXED, any_rules, cards_in, deals, random_rules


def mirrored_shuffle(state):
    """The engine's shuffles, from the state of its RNG: Fisher-Yates on SplitMix64."""

    def shuffle(cards):
        nonlocal state
        cards = list(cards)
        for last in range(len(cards) - 1, 0, -1):
            bits = state = (state + 0x9E3779B97F4A7C15) % 2**64
            bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
            bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
            other = ((bits ^ bits >> 31) >> 32) * (last + 1) >> 32
            cards[last], cards[other] = cards[other], cards[last]
        return cards

    return shuffle


def reference_for(game):
    rng = int(game.state.start.games["shuffle_key"][0])
    return Reference(game.rules, game.state.start.piles(0), mirrored_shuffle(rng))


def assert_same_position(game, reference, dealt):
    assert game.piles == reference.piles
    assert game.won == reference.won
    assert game.prisoners == [sorted(own) for own in reference.prisoners]
    assert game.pot == [(card.seat, card.rank) for card in reference.pot]
    assert (game.battles, game.wars) == (reference.battles, reference.wars)
    assert sorted(cards_in(game) + reference.left_out) == dealt
    seen = war_env.decode(game.observe(0), game.rules)
    for owner, shown in enumerate(seen.piles):
        known = reference.known_pile(0, owner)
        assert shown.tolist() == known + [0] * (len(shown) - len(known))


def play_both(game, choose):
    reference = reference_for(game)
    dealt = sorted(rank for pile in reference.piles for rank in pile)
    decisions, action = reference.play(), None
    while True:
        try:
            seat, phase, legal = decisions.send(action)
        except StopIteration:
            break
        assert (game.player, game.phase, game.legal_actions()) == (seat, phase, legal)
        assert_same_position(game, reference, dealt)
        action = choose(reference, seat, phase, legal)
        game.apply(action)
    assert_same_position(game, reference, dealt)
    assert (game.over, game.truncated, game.winners) == (True, reference.cut, reference.winners)
    assert game.payoffs == pytest.approx(reference.payoffs)
    return reference


@settings(max_examples=600)
@given(any_rules(), st.data(), st.integers(0, 2**32))
def test_every_decision_agrees_with_the_reference(rules, data, seed):
    game, rng = war_env.Game(rules, seed, data.draw(deals(rules))), random.Random(seed)
    play_both(game, lambda _reference, _seat, _phase, legal: rng.choice(legal))


def test_shuffled_deals_agree_and_reach_every_rare_rule():
    rng, cases = random.Random(0), set()
    for seed in range(1500):
        game = war_env.Game(random_rules(rng, most_players=8), seed)
        cases |= play_both(game, lambda *decision: rng.choice(decision[-1])).seen_cases
    assert cases == {
        *("borrow", "drawn", "forfeit", "others step in", "prisoner in a war"),
        *("reshuffle", "restart", "underdog", "most cards", "upset", "short war given up"),
    }


@pytest.mark.parametrize("preset", war_env.PRESETS)
def test_whole_games_of_each_preset_agree_with_the_reference(preset):
    rng = random.Random(1)
    for seed in range(3):
        play_both(war_env.Game(preset, seed), lambda *decision: rng.choice(decision[-1]))


@settings(max_examples=400)
@given(any_rules(), st.lists(st.sampled_from(FIXED), min_size=5, max_size=5), st.integers(0, 999))
def test_fixed_strategies_agree_in_the_kernel_and_a_step_at_a_time(rules, names, seed):
    names, game = names[: rules.players], war_env.Game(rules, seed)
    agents = [war_env.agents.load(name) for name in names]

    def choose(reference, seat, phase, legal):
        action = reference.fixed_action(names[seat], seat, phase, legal)
        assert agents[seat].decide(game) == action
        return action

    reference = play_both(game, choose)
    results = war_env.simulate(rules, names, seed=seed)
    if results.outcome[0] == "cycle":
        assert reference.cut
    else:
        assert (results.battles[0], results.wars[0]) == (reference.battles, reference.wars)
        assert results.cards[0].tolist() == reference.cards()
    assert results.payoffs[0] == pytest.approx(reference.payoffs)

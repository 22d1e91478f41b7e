"""Under `secret_order`, OpenSpiel's observers show all that a seat knows, and no more."""

import collections

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import best_response

from tests.envs.test_openspiel import load, observed
from tests.support import SLOW
from war_env import decode, rules
from war_env.envs.openspiel import as_policy


def after(moves):
    state = pyspiel.load_game("war_secret", {"ranks": 4, "suits": 2}).new_initial_state()
    for move in moves:
        state.apply_action(move)
    return state


def all_that_shows(state, player, whose="SINGLE_PLAYER"):
    return [observed(state, player, whose, perfect_recall=recall) for recall in (False, True)]


WAR = [1, 1, 2, 3, 4, 3]  # seat 0 wins it, and seat 1 has one card left
SHORT, LONG = [2, 4, 3, 3], [1, 3, 1, 4, 3]


def test_only_games_with_secrets_are_of_imperfect_information():
    information = pyspiel.GameType.Information
    for name in ("war_secret", "war_classic(secret_order=true)"):
        assert pyspiel.load_game(name).get_type().information == information.IMPERFECT_INFORMATION
    assert pyspiel.load_game("war_pyanitsa").get_type().information == (
        information.PERFECT_INFORMATION
    )


@pytest.mark.parametrize(
    "orders",
    [[[], [2], [4], SHORT[:3], LONG[:4]], [SHORT, LONG], [[*SHORT, 2, 4], [*LONG, 2, 4]]],
    ids=["unfinished", "finished", "a battle later"],
)
def test_neither_an_order_nor_its_length_shows_to_others(orders):
    alike = [after(WAR + order) for order in orders]
    for state in alike[1:]:
        assert all_that_shows(state, 1) == all_that_shows(alike[0], 1)
        assert all_that_shows(state, 0, "NONE") == all_that_shows(alike[0], 1, "NONE")
        for own, other in zip(all_that_shows(state, 0), all_that_shows(alike[0], 0), strict=True):
            assert own[0] != other[0]
        assert str(state) != str(alike[0])


def test_a_packet_is_in_brackets_and_a_card_drawn_from_it_is_seen_by_all():
    first, second = (after([*WAR, *order, 2, 4]) for order in (SHORT, LONG))
    assert first.observation_string(1).startswith("seat 0: (A K K Q J J) |")
    first, second = first.child(2), second.child(2)
    for player, whose in ((1, "SINGLE_PLAYER"), (0, "NONE")):
        pairs = zip(*(all_that_shows(own, player, whose) for own in (first, second)), strict=True)
        assert all(one[0] != other[0] for one, other in pairs)


def test_observing_leaves_the_shared_node_alone():
    state = after([*WAR, 2])
    states = state._node.states
    states.games["tally"] = 7  # scratch, which an observation writes over
    before = states.games.tobytes(), states.cards.tobytes()
    all_that_shows(state, 0), all_that_shows(state, 1)
    assert (states.games.tobytes(), states.cards.tobytes()) == before


@pytest.mark.parametrize(
    "fields", [{"max_battles": 5}, {"max_battles": 3, "prisoners": True, "ranks": 5, "suits": 1}]
)
def test_an_information_state_recalls_all_that_its_seat_saw_and_did(fields):
    game = load(rules("secret", **{"ranks": 3, "suits": 2} | fields))
    pending = [(game.new_initial_state(), ((), ()))]
    pasts, worlds = collections.defaultdict(set), collections.Counter()
    while pending:
        state, past = pending.pop()
        seat, own = state.current_player(), None
        if seat >= 0:
            key = state.information_state_string()
            own = (*past[seat], key, state.observation_string(), *state.legal_actions())
            pasts[key].add(own)
            worlds[key] += 1
        for action in state.legal_actions():
            later = tuple((*own, action) if s == seat else past[s] for s in range(2))
            pending.append((state.child(action), later))
    assert {len(own) for own in pasts.values()} == {1}
    assert max(worlds.values()) > 1


@pytest.mark.parametrize(
    ("secret", "value"), [(True, 0.119444), pytest.param(False, 0.144444, marks=SLOW)]
)
def test_openspiels_best_response_to_random_has_the_known_value(secret, value):
    """A leak would raise it, and forgetting would lower it."""
    game = load(rules(ranks=3, suits=2, max_battles=6, secret_order=secret))
    response = best_response.BestResponsePolicy(game, 0, as_policy(game, "random"))
    # The rules favour neither seat, so one of them stands for both.
    assert response.value(game.new_initial_state()) == pytest.approx(value, abs=1e-6)


def test_a_private_observer_shows_a_seats_own_order_and_nothing_else():
    state = after([*WAR, *LONG, 2, 4])

    def private(player, whose="SINGLE_PLAYER", recall=False):
        return observed(state, player, whose, perfect_recall=recall, public_info=False)

    assert private(0)[0] == "seat 0 picked [], ordered J K J A K Q"
    assert private(0, recall=True)[0] == "seat 0 chose 1:1 1:3 1:1 1:4 1:3"
    assert np.frombuffer(private(0)[1], np.float32)[5:].tolist() == [
        rank / 4 for rank in (*LONG, 2, 0, 0)
    ]
    assert not any(private(1)[1])
    assert private(1, "ALL_PLAYERS")[0] == f"{private(0)[0]}\n{private(1)[0]}"


def test_the_information_state_tensor_recalls_the_battles_and_the_cards_put_under():
    state = after([*WAR, *LONG, 2, 4])
    *view, battles = state.information_state_tensor(0)
    assert view[:-32] == state.observation_tensor(0)
    assert battles == pytest.approx(2 / 10_000)
    seen = decode(np.float32(view), state.get_game().rules, history=16)
    assert seen.history_ranks[:7].tolist() == [2, *reversed(LONG), 0]

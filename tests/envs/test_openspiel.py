import random

import numpy as np
import pyspiel
import pytest
from open_spiel.python import rl_environment
from open_spiel.python.algorithms import value_iteration
from open_spiel.python.observation import make_observation

import war_env
import war_env.envs.openspiel
from tests.support import python
from war_env import agents
from war_env.agents.solver.graph import find
from war_env.agents.solver.lookup import read_nodes
from war_env.game.state_batch import FIRST_ROW


def load(rules):
    return pyspiel.load_game("war_classic", vars(rules))


@pytest.mark.parametrize("preset", war_env.PRESETS)
def test_random_sim(preset):
    game = pyspiel.load_game(f"war_{preset}", {"max_battles": 30})
    pyspiel.random_sim_test(game, num_sims=2, serialize=True, verbose=False)
    assert game.num_players() == war_env.PRESETS[preset].players


@pytest.mark.parametrize(
    "fields",
    [
        {"players": 3, "prisoners": True, "out_of_cards": "borrow", "face_down": 2},
        {"split": "colours", "winnings": "reshuffle", "automatic_war": True},
        {"out_of_cards": "restart", "players": 3},
        {"out_of_cards": "restart", "players": 3, "jokers": 1, "leftovers": "dealt"},
        {"out_of_cards": "short_war", "jokers": 2, "weakest_beats_strongest": True},
        {"secret_order": True, "prisoners": True, "at_limit": "most_cards", "max_battles": 9},
    ],
)
def test_games_last_as_long_as_shuffled_ones(fields):
    rules, rng, lengths = war_env.rules(ranks=3, suits=2, **fields), random.Random(0), []
    game, agent = load(rules), agents.load("hoarder")
    for _ in range(600):
        state = game.new_initial_state()
        while not state._node.over and state._node.states.games["battles"][0] < 12:
            if state.is_chance_node():
                state.apply_action(rng.choices(*zip(*state.chance_outcomes(), strict=True))[0])
            else:
                state.apply_action(int(agent._choose(state._node.states, FIRST_ROW)[0]))
        lengths.append(min(state._node.states.games["battles"][0], 12))
    expected = np.minimum(war_env.simulate(rules, agent, 20_000).battles, 12)
    assert np.mean(lengths) == pytest.approx(expected.mean(), abs=4 * expected.std() / 600**0.5)


def after_either_pick():
    state = pyspiel.load_game("war_prisoners", {"players": 2}).new_initial_state()
    for action in (9, 2, 2, 3, 8, 3):  # each wins a battle and captures the loser's card
        while "decision: play" in str(state):
            state.apply_action(0)
        state.apply_action(action)
    return state.child(0), state.child(2)


def test_an_opening_is_secret_until_all_are_chosen():
    draws, plays = after_either_pick()
    assert draws.current_player() == plays.current_player() == 1
    assert draws.information_state_string(1) == plays.information_state_string(1)
    assert draws.observation_string(1) == plays.observation_string(1)
    assert draws.observation_tensor(1) == plays.observation_tensor(1)
    assert draws.information_state_string(0) != plays.information_state_string(0)
    assert draws.child(0).information_state_string(1) != plays.child(0).information_state_string(1)


def test_openspiels_own_solver_agrees_with_ours():
    rules = war_env.rules(ranks=3, suits=2, max_battles=24)
    solution = agents.solve(war_env.rules(ranks=3, suits=2))
    assert solution.longest_win < 20
    theirs, tables = value_iteration.value_iteration(load(rules), -1, 1e-9, True), solution._tables
    pending, compared = [load(rules).new_initial_state()], set()
    while pending:
        state = pending.pop()
        if state.is_terminal() or state._node.states.games["battles"][0] > 4:
            continue
        pending += [state.child(action) for action in state.legal_actions()]
        if not state.is_chance_node():
            node = find(tables.space, state._node.states, FIRST_ROW, "counting")[0] >> 1
            score, value = read_nodes(tables._layout, tables._solved, node)
            ours = value[0] + np.sign(score[0])
            assert theirs[str(state)] == pytest.approx(-ours if state.current_player() else ours)
            compared.add(round(float(ours), 6))
    assert len(compared) > 4


def test_a_game_pickles_and_python_ends_cleanly():
    code = """
import pickle, pyspiel, war_env.envs.openspiel
game = pickle.loads(pickle.dumps(pyspiel.load_game("war_mini(ranks=3)")))
print(len(game.new_initial_state().chance_outcomes()))
"""
    assert python(code) == "3\n"


def test_restarts_that_leave_cards_out_are_refused():
    with pytest.raises(ValueError, match="share evenly, or leftovers='dealt'"):
        load(war_env.rules("three_player", out_of_cards="restart"))


def observed(state, player, whose, **kind):
    private = getattr(pyspiel.PrivateInfoType, whose)
    kind = pyspiel.IIGObservationType(private_info=private, **kind)
    observer = make_observation(state.get_game(), kind)
    observer.set_from(state, player)
    return observer.string_from(state, player), observer.tensor.tobytes()


@pytest.mark.parametrize("recall", [False, True])
def test_the_public_observer_shows_the_same_for_either_pick_and_to_either_seat(recall):
    cases = [(state, player) for state in after_either_pick() for player in (0, 1)]
    assert len({observed(*case, "NONE", perfect_recall=recall) for case in cases}) == 1


@pytest.mark.parametrize("recall", [False, True])
@pytest.mark.parametrize(
    ("player", "whose", "public", "shows"),
    [
        (1, "ALL_PLAYERS", True, True),
        (1, "ALL_PLAYERS", False, True),
        (0, "SINGLE_PLAYER", False, True),
        (1, "SINGLE_PLAYER", False, False),
        (1, "SINGLE_PLAYER", True, False),
        (0, "NONE", False, False),
    ],
)
def test_who_is_shown_the_pick_of_seat_0(player, whose, public, shows, recall):
    kind = {"perfect_recall": recall, "public_info": public}
    one, other = (observed(state, player, whose, **kind) for state in after_either_pick())
    assert [one[0] != other[0], one[1] != other[1]] == [shows, shows]


def test_what_cannot_be_observed_is_refused():
    state = pyspiel.load_game("war_mini").new_initial_state()
    with pytest.raises(ValueError, match="player must be"):
        observed(state, 9, "SINGLE_PLAYER", perfect_recall=False)
    with pytest.raises(ValueError, match="no parameters"):
        state.get_game().make_observer({"view": "open"})
    with pytest.raises(ValueError, match="player must be"):
        state.resample_from_infostate(2, random.random)


@pytest.mark.parametrize("name", ["war_mini", "war_prisoners"])
def test_with_open_orders_rl_environment_shows_the_observation_tensor(name):
    env = rl_environment.Environment(pyspiel.load_game(name))
    shown = env.reset().observations["info_state"]
    assert not env.use_observation
    assert shown[1] == env.get_state.observation_tensor(1)
    assert len(shown[1]) == env.game.information_state_tensor_size() > 0


@pytest.mark.parametrize("name", ["war_bettelmann", "war_mini"])
def test_rl_environment_plays_games_that_need_no_decision(name):
    small = {"ranks": 2, "suits": 2, "max_battles": 30}
    game, endings = pyspiel.load_game(name, small), set()
    pyspiel.random_sim_test(game, num_sims=10, serialize=True, verbose=False)
    env = rl_environment.Environment(game)
    env.seed(0)
    for _ in range(40):
        step, actions = env.reset(), []
        while not step.last():
            actions.append(step.observations["legal_actions"][step.current_player()][0])
            step = env.step(actions[-1:])
        assert 0 not in actions or actions == [0]
        endings.add((actions[0], *step.rewards))
    assert any(first == 0 for first, _, _ in endings)
    assert {reward for _, reward, _ in endings} == {-1, 0, 1}


def test_the_longest_games_fit_openspiels_counters():
    game = pyspiel.load_game("war_classic(max_battles=20000000)")
    assert game.max_move_number() == game.max_history_length() > game.max_game_length() > 10**9

"""OpenSpiel's policies play as our agents, and our agents as its policies."""

import pickle
import random

import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy
from open_spiel.python.algorithms import expected_game_score, ismcts, mcts

import war_env
from tests.envs.test_openspiel import load
from tests.envs.test_openspiel_resampling import states_of_random_games
from tests.envs.test_openspiel_secrets import LONG, SHORT, WAR, after
from war_env import Game, agents, experiments
from war_env.envs.openspiel import as_agent, as_policy


class Noting:
    """Keeps the state that it is shown."""

    def action_probabilities(self, state):
        self.state = state
        return {state.legal_actions()[0]: 1.0}


def side_by_side(rules, seed):
    """Each decision of a random game, as a `Game` and as the OpenSpiel state of its true past."""
    game, state, rng = Game(rules, seed), load(rules).new_initial_state(), random.Random(seed)
    unseen = [rules.deck_size // rules.players] * rules.players
    battle = 0
    while not game.over:
        for event in (event for event in game.events if event.battle > battle):
            if event.kind in ("face_up", "face_down", "forfeit") and unseen[event.seat]:
                unseen[event.seat] -= 1
                state.apply_action(event.ranks[0])
        battle = game.battles
        yield game, state
        action = rng.choice(game.legal_actions())
        game.apply(action), state.apply_action(action)


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"secret_order": True},
        {"prisoners": True},
        {"prisoners": True, "secret_order": True, "players": 3, "ranks": 6},
        {"ranks": 13, "suits": 4, "max_battles": 70},
    ],
)
def test_a_policy_is_shown_the_information_state_of_the_true_past(fields):
    rules = war_env.rules(**{"ranks": 4, "suits": 2, "max_battles": 10} | fields)
    agent, exact = as_agent(noting := Noting()), []
    for seed in range(1 if rules.deck_size > 12 else 12):
        for game, state in side_by_side(rules, seed):
            agent.decide(game)
            shown = noting.state
            assert shown.legal_actions() == state.legal_actions()
            assert shown.information_state_tensor() == state.information_state_tensor()
            words = [own.information_state_string().split() for own in (shown, state)]
            assert words[0] == words[1] or game.wars or rules.prisoners
            exact.append(words[0] == words[1])
    assert np.mean(exact) > 0.9


def test_a_policy_cannot_peek():
    shown = set()
    for order in (SHORT, LONG):
        game = Game(war_env.rules("secret", ranks=4, suits=2), deal=[[1, 2, 4, 2], [1, 3, 3, 4]])
        for action in order:
            game.apply(action)
        assert sorted(rank for _, rank in game.pot) == [2, 4]
        as_agent(noting := Noting()).decide(game)
        shown.add((str(noting.state), noting.state.information_state_string()))
    assert len(shown) == 1


@pytest.mark.parametrize("fields", [{"secret_order": True}, {"prisoners": True, "max_battles": 2}])
def test_a_table_earns_here_what_openspiel_expects_of_it(fields):
    game = load(war_env.rules(**{"ranks": 3, "suits": 2, "max_battles": 5} | fields))
    cached = pyspiel.convert_to_cached_tree(game)
    solver = pyspiel.CFRPlusSolver(cached)
    for _ in range(10):
        solver.evaluate_and_update_policy()
    table, rival = solver.tabular_average_policy(), as_policy(game, "low_first")
    expected = expected_game_score.policy_value(game.new_initial_state(), [table, rival])[0]
    payoffs = war_env.simulate(game.rules, [as_agent(table, game), "low_first"], 1000).payoffs[:, 0]
    assert payoffs.mean() == pytest.approx(expected, abs=3 * payoffs.std() / 1000**0.5)


class Alternating:
    stateful = True

    def __init__(self):
        self.turns = {}

    def act(self, observations, masks, episodes):
        for episode in episodes.tolist():
            self.turns[episode] = self.turns.get(episode, -1) + 1
        return [np.flatnonzero(m)[self.turns[e] % 2] for m, e in zip(masks, episodes, strict=True)]

    def forget(self, episodes):
        for episode in episodes.tolist():
            del self.turns[episode]


@pytest.mark.parametrize(
    ("preset", "name"),
    [("mini", "exact"), ("mini", "trained"), ("secret", "counter"), ("prisoners", "own_first")],
)
def test_there_and_back_an_agent_plays_the_same_games(preset, name):
    rules = war_env.rules(preset, max_battles=30)
    returned, others = as_agent(as_policy(load(rules), name)), ["random"] * (rules.players - 1)
    own, theirs = (war_env.simulate(rules, [a, *others], 12) for a in (name, returned))
    assert np.array_equal(own.cards, theirs.cards)
    assert np.array_equal(own.battles, theirs.battles)


def test_a_stateful_agent_is_taken_through_its_earlier_decisions():
    game, mine, decided = pyspiel.load_game("war_mini(max_battles=9)"), Alternating(), [0, 0]
    played = as_policy(game, mine, samples=2)
    for state in states_of_random_games(game, 1):
        if (seat := state.current_player()) >= 0:
            action = state.legal_actions()[decided[seat] % 2]
            assert played.action_probabilities(state)[action] == 1
            decided[seat] += 1
    assert max(decided) > 1
    assert not mine.turns


def test_known_probabilities_are_exact_and_others_are_sampled():
    war = after(WAR)
    game = war.get_game()
    exact = as_policy(game, "random").action_probabilities(war)
    assert exact == pytest.approx({1: 1 / 3, 2: 1 / 6, 3: 1 / 3, 4: 1 / 6})
    slipping = as_policy(game, "high_first:epsilon=0.4", samples=4000).action_probabilities(war)
    assert slipping == pytest.approx({1: 0.1, 2: 0.1, 3: 0.1, 4: 0.7}, abs=0.025)
    assert sum(as_policy(game, "search", samples=2).action_probabilities(war).values()) == 1
    capture = pyspiel.load_game("war_prisoners").new_initial_state().child(9).child(2).child(2)
    assert as_policy(capture.get_game(), "random")(capture) == {0: 0.5, 2: 0.5}


@pytest.mark.parametrize("fields", [{"secret_order": True}, {"prisoners": True}])
def test_is_mcts_plays_in_a_comparison(fields):
    game = load(war_env.rules("mini", max_battles=8, **fields))
    rng = np.random.RandomState(0)
    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, rng), 2, 6, random_state=rng)
    match = experiments.compare(game.rules, [as_agent(bot), "random"], games=10).matches[0]
    assert (match.agent, match.games) == ("ISMCTSBot", 10)


def test_a_game_that_cannot_be_retraced_begins_at_its_position():
    game = Game("classic", deal=[[13, 2], [5, 7]])
    as_agent(noting := Noting()).decide(game)
    with pytest.warns(UserWarning, match="could not be retraced"):
        assert noting.state.observation_string() in noting.state.information_state_string()


def test_a_seed_fixes_the_draws_and_both_kinds_pickle():
    game = pyspiel.load_game("war_mini(max_battles=12)")
    agent = as_agent([policy.UniformRandomPolicy(game), as_policy(game, "counter")])
    first, second = (
        war_env.simulate(game.rules, own, 20) for own in (agent, pickle.loads(pickle.dumps(agent)))
    )
    assert np.array_equal(first.cards, second.cards)


class Answering:
    def __init__(self, answer):
        self.action_probabilities = lambda state: answer[state] if answer == {} else answer


def test_chances_are_shared_among_the_legal_actions():
    agent = as_agent(Answering({0: 0.5, 5: 0.125, 13: 0.375}))
    assert agent.values(Game(deal=[[13, 2], [5, 7]])) == {5: 0.25, 13: 0.75}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda game: as_agent("counter"), "action_probabilities"),
        (lambda game: as_agent([]), "action_probabilities"),
        (lambda game: as_agent(Noting(), pyspiel.load_game("kuhn_poker")), "one of ours"),
        (lambda game: as_agent(policy.UniformRandomPolicy(game)), "other rules.*max_battles=9"),
        (lambda game: as_agent([Noting()] * 3), "3 policies for 2 seats"),
        (lambda game: as_agent(Answering({0: 1.0})), "among the legal actions"),
        (lambda game: as_agent(Answering({})), "has no entry"),
        (lambda game: agents.exploitability("mini", as_agent(Noting())), "OpenSpiel's best"),
        (lambda game: as_policy("mini", "counter"), "one of ours"),
        (lambda game: as_policy(game, "search:view=open"), "unseen cards"),
        (lambda game: as_policy(game, "counter + random"), "policy_aggregator"),
        (lambda game: as_policy(game, "search", samples=0), "samples"),
        (lambda game: as_policy(game, "random")(game.new_initial_state()), "is to decide"),
        (lambda game: as_policy(game, "random")(after(WAR)), "this policy is for"),
    ],
)
def test_what_cannot_work_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        war_env.simulate("mini", make(pyspiel.load_game("war_mini(max_battles=9)")), 5)


@pytest.mark.parametrize(
    "agent", ["counter", "random", Alternating()], ids=["fixed", "random", "stateful"]
)
def test_a_policy_on_the_cached_tree_is_that_on_the_game(agent):
    game = load(war_env.rules("secret", ranks=3, suits=2, max_battles=2))
    cached = pyspiel.convert_to_cached_tree(game)
    tables = [as_policy(own, agent).to_tabular() for own in (game, cached)]
    assert tables[0].state_lookup == tables[1].state_lookup
    assert np.array_equal(*(table.action_probability_array for table in tables))
    state = cached.new_initial_state().child(3).child(1)
    assert as_policy(game, "high_first").action_probabilities(state) == {1: 0.0, 3: 1.0}


def test_a_cached_tree_keeps_its_rules_for_policies_and_agents():
    cached = pyspiel.convert_to_cached_tree(load(war_env.rules(ranks=2, suits=2, max_battles=2)))
    with pytest.raises(ValueError, match="this policy is for"):
        as_policy(load(war_env.rules("mini")), "counter").action_probabilities(
            cached.new_initial_state().child(2).child(1)
        )
    table = policy.UniformRandomPolicy(cached)
    for agent in (as_agent(table), as_agent(table, cached)):
        with pytest.raises(ValueError, match="made for other rules"):
            agent.decide(Game("mini"))
    with pytest.raises(ValueError, match="must be one of ours"):
        as_policy(pyspiel.convert_to_cached_tree(pyspiel.load_game("kuhn_poker")), "counter")

import sys

import numpy as np
import pytest

import war_env
from tests.support import BASELINES, Lowest, random_legal, same_results
from war_env.agents import load


class Peeker:
    """It puts a card just where it beats the rival's, which it reads from the true piles."""

    def decide(self, game):
        own, other = game.piles[game.player], game.piles[1 - game.player]
        rival = other[len(own)] if len(other) > len(own) else 0
        winning = [action for action in game.legal_actions() if action > rival]
        return min(winning or game.legal_actions())


def test_a_searcher_gains_nothing_from_reading_hidden_cards():
    class Hindsight:
        def decide(self, game):
            guesses.append(game.piles[1 - game.player][0])
            return game.legal_actions()[0]

    guesses, games = [], [war_env.Game("classic", seed) for seed in range(600)]
    for game in games:
        load(Hindsight()).decide(game)
    truth = [game.piles[1 - game.player][0] for game in games]
    assert np.mean(np.equal(guesses, truth)) == pytest.approx(1 / 13, abs=0.04)


def test_a_searcher_plays_the_same_at_every_interface():
    rules = war_env.rules("secret", ranks=4, max_battles=60)
    results = war_env.simulate(rules, [Peeker(), "random"], 70)
    for index in (0, 69):
        game = war_env.play_game(rules, [Peeker(), "random"], index=index)
        assert (game.battles, game.payoffs) == (
            results.battles[index],
            list(results.payoffs[index]),
        )


def test_an_object_with_both_is_played_through_act():
    both = type("Both", (Lowest, Peeker), {})()
    assert same_results(*(war_env.simulate("mini", own, 40) for own in (both, "low_first")))


@pytest.mark.parametrize(("answer", "cause"), [(0, "illegal action 0"), (None, "whole number")])
def test_a_wrong_answer_names_the_searcher(answer, cause):
    wrong = type("Wrong", (), {"decide": lambda self, game: answer})()
    with pytest.raises(ValueError, match=f"Wrong.*{cause}"):
        war_env.simulate("classic", wrong)


@pytest.mark.parametrize("name", [*BASELINES, "trained", "search:rollouts=1", "counter + random"])
def test_agents_label_a_batch_as_they_do_its_games(name):
    agent, rng = load(name), np.random.default_rng(0)
    batch = war_env.Batch("prisoners", 4, stream="evaluation")
    games = [war_env.Game("prisoners", index=row) for row in range(4)]
    for _ in range(40):
        actions, values, masks = agent.decide(batch), agent.values(batch), batch.observe()[1]
        assert actions.tolist() == [agent.decide(game) for game in games]
        assert np.array_equal(values.argmax(axis=1), actions)
        assert np.array_equal(np.isfinite(values), masks)
        assert agent.values(games[0]) == {a: values[0, a] for a in games[0].legal_actions()}
        batch.step(actions := random_legal(masks, rng))
        for game, action in zip(games, actions, strict=True):
            game.apply(action)


def test_counters_values_are_the_worth_that_it_expects_to_gain():
    game = war_env.Game(deal=[[1, 13], [5, 2]])
    game.apply(5)
    values = load("counter").values(game)  # its pot 13, 2 will meet 5, 1
    worth = {rank: 1 + 8 * (rank / 13) ** 4 for rank in (1, 2, 5)}
    assert values == pytest.approx({13: worth[5] + worth[1], 2: worth[1] - worth[2]})


def test_settings_that_are_not_ours_go_to_the_constructor(tmp_path, monkeypatch):
    (tmp_path / "settled.py").write_text(
        "class Net:\n"
        "    def __init__(self, path, Width=1, rate=0, fast=False): Net.given = locals()\n"
        "    def act(self, seen, masks): return masks.argmax(axis=1)\n"
        "ready = Net('')\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    text = "settled:Net:path=runs/a.zip,Width=64,rate=0.5,fast=true,epsilon=0.1"
    assert load(text).name == text
    given = sys.modules["settled"].Net.given
    assert [given[key] for key in ("path", "Width", "rate", "fast")] == [
        "runs/a.zip",
        64,
        0.5,
        True,
    ]
    for wrong, cause in (
        ("Net:pth=a", "unexpected keyword argument 'pth'"),
        ("ready:a=1", "no class"),
    ):
        with pytest.raises(ValueError, match=cause):
            load(f"settled:{wrong}")

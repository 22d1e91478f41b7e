import dataclasses
import json
import os
import pickle
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from typer.testing import CliRunner

import war_env
from tests.support import Lowest, series_played
from war_env import agents, experiments
from war_env.agents.networks.network import SHIPPED, Network
from war_env.experiments.cli import app
from war_env.experiments.evaluation.stats.intervals import mean_of_shares, share_interval
from war_env.experiments.evaluation.tasks.ladder import admit
from war_env.observation import layout

pytestmark = pytest.mark.usefixtures("short_ladders")
NAMES = ["classic", "cards", "memory", "secret", "prisoners", "transfer"]


def wanting(**members):
    return type("Mine", (Lowest,), members)()


class FirstLegal:
    def decide(self, game):
        return game.legal_actions()[0]


def network_folder(rules, view):
    rules, folder = war_env.rules(rules), Path(rules)
    folder.mkdir()
    Network(rules, view, 0, [np.zeros((layout(rules, view).size + 1, 14))]).save(folder, {})
    return folder


def test_the_score_is_the_mean_win_rate_of_games_that_compare_repeats():
    task, found = experiments.task("classic"), experiments.evaluate("own_first", "classic")
    again = [
        experiments.compare("classic", ["own_first", rung.opponent], rung.games, seed).matches[0]
        for seed, rung in enumerate(task.ladder, task.seed)
    ]
    assert found.matches == again
    assert found.score.value == pytest.approx(np.mean([100 * m.wins / m.games for m in again]))
    assert 0 < found.score.low < found.score.value < found.score.high < 100
    assert (found.worst.against, found.exploit) == ("counter", None)
    assert pickle.loads(pickle.dumps(found)) == found


def test_threads_change_nothing_and_a_quick_check_says_what_it_is():
    one, two = (experiments.evaluate("counter", quick=True, threads=n) for n in (1, 2))
    assert one == two
    assert [match.games for match in one.matches] == [24] * 3
    assert "quick check" in str(one)


def test_the_interval_of_a_score_covers_the_truth():
    rng, games = np.random.default_rng(0), [2000, 600, 400, 120, 60, 40]
    for rates in ([0.7, 0.4, 0.1, 0.02, 0.005, 0.001], [0.99, 0.9, 0.8, 0.6, 0.5, 0.3]):
        draws = rng.binomial(games, rates, (400, len(games)))
        scores = [mean_of_shares(list(map(share_interval, wins, games))) for wins in draws]
        assert np.mean([low <= np.mean(rates) <= high for _, low, high in scores]) > 0.93


def test_transfer_is_scored_on_rules_that_it_does_not_train_on():
    task, found = experiments.task("transfer"), experiments.evaluate("high_first", "transfer")
    assert not {*task.training_rules} & {*task.test_rules}
    assert list(found.by_rules) == ["three_cards", "peace", "automatic", "underdog"]
    assert found.score.value == pytest.approx(np.mean([s.value for s in found.by_rules.values()]))
    assert [match.games for match in found.matches] == [96, 48, 24]


def test_on_secret_the_bound_is_that_of_exploit():
    found, task = experiments.evaluate("high_first", "secret"), experiments.task("secret")
    bound = experiments.exploit(task.test_rules[0], "high_first", 8, task.seed, rollouts=1)
    assert found.exploit == bound.match
    assert "Exploitability: at least" in str(found)
    without = experiments.evaluate("high_first", "secret", exploit=False)
    assert (without.exploit, without.score) == (None, found.score)


@pytest.mark.parametrize("name", NAMES)
def test_an_agent_is_shown_what_the_training_env_shows(name):
    task, sizes = experiments.task(name), set()

    def act(self, observations, masks):
        sizes.add(observations.shape[1])
        raise InterruptedError

    agent = wanting(view=task.view, history=task.history, act=act)
    with pytest.raises(InterruptedError):
        experiments.evaluate(agent, task)
    envs = gymnasium.make_vec("war/Classic-v0", 4, **task.env_settings)
    assert sizes == {envs.reset(seed=0)[0].shape[1]}


@pytest.mark.parametrize(
    ("agent", "task", "reason"),
    [
        ("search:view=open", "classic", "view open.*no more than counting"),
        ("trained", "cards-v1", "view counting.*cards-v1 shows no more than cards"),
        ("9*random + counter", "memory", "view counting"),
        ("high_first:order=counter", "memory", "view counting"),
        (Lowest(), "transfer", "view counting"),
        (FirstLegal(), "cards", "view counting"),
        (wanting(view="cards"), "memory", "view cards"),
        (wanting(view="table", history=33), "memory", "history=33.*history=32"),
        (wanting(history=1), "classic", "history=1"),
        ("trained:preset=peace", "classic", "made for other rules: peace"),
        (wanting(rules=war_env.rules("classic")), "secret", "made for other rules: classic"),
        ("random", "clasic", "Did you mean 'classic'"),
        ("random", "classic-v2", "no task classic-v2, only classic-v1"),
        ("random", None, "unknown task"),
    ],
)
def test_who_wants_more_is_refused_with_the_reason(agent, task, reason):
    with pytest.raises(ValueError, match=reason):
        experiments.evaluate(agent, task)


def test_a_searcher_enters_where_the_view_is_counting():
    assert admit(FirstLegal(), experiments.task("classic")).name == "FirstLegal"


def test_a_changed_task_gives_no_score_under_its_name():
    task = experiments.task("cards")
    with pytest.raises(ValueError, match="as it was frozen"):
        experiments.evaluate("counter", dataclasses.replace(task, view="counting"))


def test_a_network_that_was_made_on_held_out_rules_is_refused():
    assert admit(network_folder("classic", "cards"), experiments.task("transfer")).view == "cards"
    with pytest.raises(ValueError, match=r"trained on peace, which .* holds out"):
        experiments.evaluate(network_folder("peace", "cards"), "transfer")
    tiny = {"steps": 8, "n_envs": 4, "n_steps": 2, "batch_size": 8, "eval_games": 4}
    agent = agents.train(["classic", "underdog"], "both", view="cards", **tiny)
    with pytest.raises(ValueError, match="trained on underdog"):
        experiments.evaluate({agent: 1, "random": 1}, "transfer")


def test_a_name_stands_for_the_latest_version():
    spellings = ("cards", "Cards-v1", "cards_v2", " cards v1")
    assert [experiments.task(name).version for name in spellings] == [2, 1, 2, 1]


def test_the_command_prints_the_rungs_the_worst_and_the_score():
    arguments = ["evaluate", "own_first", "--task", "transfer"]
    found = experiments.evaluate("own_first", "transfer")
    assert CliRunner().invoke(app, arguments).stdout.rstrip() == str(found)
    assert all(words in str(found) for words in ("\nhigh_first ", "Worst rung: ", "Under peace"))
    stored = json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)
    assert (stored["task"], stored["score"]) == ("transfer-v1", found.score._asdict())
    assert stored["worst"] in stored["matches"]


def test_a_stopped_evaluation_keeps_its_games_unless_the_agent_has_changed(monkeypatch):
    played = series_played(monkeypatch)

    def stop(done, total, what):
        if "evaluation of" in what and done < total:
            raise KeyboardInterrupt

    def games_after_a_stop(change):
        with pytest.raises(KeyboardInterrupt):
            experiments.evaluate("net", "secret", progress=stop)
        change()
        played.clear()
        return experiments.evaluate("net", "secret"), sum(series.games for series in played)

    def edit():
        Path("net/agent.json").write_text(Path("net/agent.json").read_text() + " ")

    shutil.copytree(SHIPPED / "secret", "net")
    monkeypatch.setattr(
        "war_env.experiments.evaluation.exploiting.exploit.candidates",
        lambda *_: [agents.load("counter")],
    )
    (resumed, few), (anew, every) = games_after_a_stop(lambda: None), games_after_a_stop(edit)
    assert (few, every) == (8, 96 + 48 + 24 + 2 + 8)
    assert resumed == anew
    assert os.listdir() == ["net"]

import json

import numpy as np
import pytest

import war_env
from tests.experiments.watching import read_rows
from tests.support import Lowest, war, war_json
from war_env import experiments
from war_env.experiments.evaluation.measures import comparison, matches


@pytest.mark.parametrize("games", [1, 7, 90])
def test_a_match_up_is_the_games_of_simulate_with_the_seats_rotated(games):
    rules = war_env.rules("three_player", ranks=3, max_battles=12)
    first, second = experiments.compare(rules, ["counter", "random"], games, seed=4).matches
    assert (second.agent, second.against) == ("random", "counter")
    outcomes, payoffs = [], []
    for game in range(games):
        deal, seat = divmod(game, 3)
        table = ["counter" if other == seat else "random" for other in range(3)]
        results = war_env.simulate(rules, table, 1, 4, first=deal)
        outcomes.append(results.outcome[0])
        payoffs.append(results.payoffs[0, seat])
    assert first.wins == payoffs.count(1)
    assert first.cut == outcomes.count("cut")
    assert first.wins + first.draws + first.losses + first.cut == first.games == games
    assert first.payoff.value == pytest.approx(np.mean(payoffs))


def test_results_do_not_depend_on_the_shards(monkeypatch):
    whole = experiments.compare("mini", ["counter", "low_first", "random"], 501)
    for name, value in {"_SHARD_COST": 500, "_MIN_COMPILED_BATCH": 1, "_MAX_CELLS": 60}.items():
        monkeypatch.setattr(matches, name, value)
    assert experiments.compare("mini", ["counter", "low_first", "random"], 501) == whole


def test_the_length_is_that_of_finished_games_whatever_the_limit():
    names = ["own_first", "own_last"]
    games = [war_env.simulate("mini", table, 200) for table in (names, names[::-1])]
    lengths = np.concatenate([each.battles[each.period == 0] for each in games])
    for limit in (lengths.max() + 1, 10_000):
        (match,) = experiments.compare(war_env.rules("mini", max_battles=limit), names, 400).matches
        assert match.finished == len(lengths) < 400
        assert match.battles.value == pytest.approx(lengths.mean())


@pytest.mark.parametrize("kind", ["tournament", "statistics"])
def test_games_that_are_all_cut_have_no_length(kind):
    config = {"kind": kind, "games": 10, "agents": ["random"], "sweep": {"max_battles": [1, 2]}}
    rows = read_rows(experiments.run(config, "out"))
    assert {(r["value"], r["n"]) for r in rows if r["measure"] == "battles"} == {("", "0")}
    assert {r["value"] for r in rows if r["measure"] == "finished"} == {"0"}


def test_a_comparison_from_the_first_release_says_that_its_lengths_count_cut_games():
    (match,) = experiments.compare("mini", ["own_first", "own_last"], 100).matches
    as_first_stored, opened = dict(vars(match)), object.__new__(type(match))
    del as_first_stored["finished"]
    with pytest.warns(UserWarning, match="count cut games"):
        opened.__setstate__(as_first_stored)
    assert opened.finished == match.finished


def test_many_match_ups_get_few_small_shards():
    names = ["search", *(f"counter:memory={memory}" for memory in range(21))]
    assert len(comparison.plan("mini", names, 10**6, 0).shards()) < 30
    few = comparison.plan("mini", [*names[1:], "random"], 200, 0)
    assert len(json.dumps(few.play(0, 1).to_json(), separators=(",", ":"))) < 400_000


def test_an_agent_may_meet_itself():
    mirror = experiments.compare("mini", [Lowest(), Lowest()], 200)
    (match,) = mirror.matches
    assert match.wins == match.losses
    assert "Lowest (2)" in str(mirror)


def test_with_no_arguments_the_baselines_meet_the_trained_agent():
    shown = war_json("compare", "--games", 200)
    assert list(shown["elo"])[:2] == ["trained", "counter"]
    assert len(shown["matches"]) == 9 * 8 // 2


def test_a_users_agent_loads_by_its_import_path_and_may_print(tmp_path):
    (tmp_path / "mine.py").write_text(
        "class Chatty:\n"
        "    def act(self, observations, masks):\n"
        "        print('thinking')\n"
        "        return masks.argmax(axis=1)\n"
    )
    own, built_in = (
        war_json("compare", name, "--preset", "mini", "--games", 50)["matches"][0]
        for name in ("mine:Chatty", "low_first")
    )
    assert own == built_in | {"agent": "mine:Chatty"}


def test_every_rule_field_has_an_option():
    fields = {"players": 2, "ranks": 5, "suits": 2, "split": "colours", "face_down": 2}
    fields |= {"war_players": "tied", "out_of_cards": "borrow", "winnings": "reshuffle"}
    fields |= {"max_battles": 50}
    flags = ["low_wins", "automatic_war", "underdog", "prisoners"]
    words = [*(f"{name}={value}" for name, value in fields.items()), *flags]
    options = [f"--{word.replace('_', '-')}" for word in words]
    assert war_json("simulate", *options)["rules"] == fields | dict.fromkeys(flags, True)


def test_solve_reports_a_deck_and_the_line_of_a_deal():
    deck = war_json("solve", "random", "--ranks", 3)
    assert (deck["won"], round(deck["exploitability"]["random"], 6)) == (29, 0.228307)
    line = war("solve", "--deal", "A A K K / Q Q J J").stdout
    assert "Seat 0 wins by battle 4" in line
    assert line.rstrip().endswith("seat 0 won the game")

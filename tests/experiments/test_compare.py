import numpy as np
import pytest

import war_env
from tests.support import Lowest, war, war_json
from war_env import experiments
from war_env.experiments import matches


@pytest.mark.parametrize("games", [1, 7, 90])
def test_a_row_is_the_games_of_simulate_with_the_seats_rotated(games):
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
    monkeypatch.setattr(matches, "_SHARD_COST", 500)
    assert experiments.compare("mini", ["counter", "low_first", "random"], 501) == whole


def test_an_agent_may_meet_itself():
    comparison = experiments.compare("mini", [Lowest(), Lowest()], 200)
    (match,) = comparison.matches
    assert match.wins == match.losses
    assert "Lowest (2)" in str(comparison)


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


def test_simulate_reports_lengths_and_cycles():
    shown = war_json("simulate", "high_first", "low_first", "--preset", "mini", "--games", "1e3")
    results = war_env.simulate("mini", ["high_first", "low_first"], 1000)
    assert shown["outcomes"]["cycles"] == np.count_nonzero(results.period) > 0
    assert shown["battles"]["mean"]["value"] == pytest.approx(results.battles.mean())
    assert shown["period"]["max"] == results.period.max()


def test_solve_reports_a_deck_and_the_line_of_a_deal():
    deck = war_json("solve", "random", "--ranks", 3)
    assert (deck["won"], round(deck["exploitability"]["random"], 6)) == (29, 0.228307)
    line = war("solve", "--deal", "A A K K / Q Q J J").stdout
    assert "Seat 0 wins by battle 4" in line
    assert line.rstrip().endswith("seat 0 won the game")

"""What `war compare` prints."""

import re

import pytest
from rich.cells import cell_len

import war_env
from tests.support import war
from war_env import agents, experiments
from war_env.experiments.evaluation.measures.ranking import is_round_robin

ORDERS = ["high_first", "low_first", "own_last"]


@pytest.fixture(scope="module")
def seldom_ends():
    return experiments.compare("classic", ["own_last", "counter"])


def named(name, text):
    agent = agents.load(name)
    agent.name = text
    return agent


def test_a_comparison_shows_a_lead_even_if_most_games_are_cut(seldom_ends):
    first, second = seldom_ends.ranking
    assert [first[key] for key in ("agent", "wins", "losses", "cut")] == ["counter", 540, 10, 1450]
    assert second["payoff"] == seldom_ends.matches[0].payoff
    assert first["payoff"].low == -second["payoff"].high > 0.2
    assert first["win_rate"] == seldom_ends.matches[0].loss_rate
    text = str(seldom_ends)
    assert re.search(r"1 +counter +0.27 \(.*27.0 .* 0.5 +72.5", text)
    assert "540-10-1,450 +0.265" in text
    assert seldom_ends.to_dict()["ranking"] == seldom_ends.ranking


@pytest.mark.parametrize(
    ("players", "count", "form"),
    [
        (2, 3, "{}"),
        (2, 9, "{}"),
        (2, 22, "runs/" + "long/" * 30 + "seed{}/" + "best" * 9),
        (2, 5, "戦争" * 30 + "{}"),
        (3, 16, "{}" + "x" * 200),
        (4, 6, "x" * 200 + "{}"),
    ],
)
def test_a_comparison_fits_a_screen_and_its_shortened_names_stay_distinct(players, count, form):
    fields = {"ranks": 6, "face_down": 2, "low_wins": True, "out_of_cards": "last_card"}
    rules = war_env.rules(players=players, max_battles=300, **fields)
    entrants = [named(ORDERS[n % 3], form.format(n)) for n in range(count)]
    found = experiments.compare(rules, entrants, 60, threads=1)
    lines = str(found).splitlines()
    assert len(lines) <= 36
    assert max(map(cell_len, lines)) <= 100
    assert len({line.split()[1] for line in lines[3 : 3 + count]}) == count
    assert re.search(r"\d+-\d+-\d+", lines[count + 7] + lines[count + 8])
    assert found.to_text(match_ups=True).count(entrants[-1].name) >= count


def test_more_players_are_ranked_by_their_own_match_ups():
    found = experiments.compare("three_player", ["random", "counter", "high_first"], 300)
    own = [match for match in found.matches if match.agent == "counter"]
    best = found.ranking[0]
    assert (best["agent"], best["games"]) == ("counter", 600)
    assert best["payoff"].value == pytest.approx(sum(match.payoff.value for match in own) / 2)


def test_the_match_ups_and_latex_come_on_request():
    found, words = experiments.compare("mini", ORDERS, 50), ["--preset", "mini", "--games", 50]
    assert "battles" not in str(found)
    assert "battles" in found.to_text(match_ups=True)
    assert war("compare", *ORDERS, *words, "--match-ups").stdout.strip() == found.to_text(True)
    assert war("compare", *ORDERS, *words, "--latex").stdout == found.to_latex()
    assert "choose one" in war("compare", "--latex", "--json", check=False).stderr


def test_three_against_one_are_no_round_robin():
    assert is_round_robin(["ab", "ca", "bc"])
    assert not is_round_robin(["aa", "ba", "ca"])
    assert not is_round_robin(["ab", "ba"])

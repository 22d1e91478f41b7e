import collections
import itertools
import json
import os
import pickle
import random

import pytest
from typer.testing import CliRunner

import war_env
from tests.support import Lowest, deck_of, random_rules
from war_env import experiments
from war_env.experiments.cli import app
from war_env.experiments.evaluation.measures import census
from war_env.experiments.evaluation.measures.all_deals import AllDeals

FIXED = [
    "high_first",
    "low_first",
    "seat_order",
    "own_first",
    "own_last",
    "latest_first",
    "counter",
]


def every_deal(rules):
    each, spare = divmod(rules.deck_size, rules.players)
    sizes = [each + (seat < spare and rules.leftovers == "dealt") for seat in range(rules.players)]
    for order in sorted(set(itertools.permutations(deck_of(rules)))):
        cards = iter(order)
        deal = [list(itertools.islice(cards, size)) for size in sizes]
        if rules.split == "random" or sorted(deal[0]) == sorted(deal[1]):
            yield deal


def small_rules(seed):
    rng = random.Random(seed)
    ranks, suits, jokers = [(3, 2, 0), (5, 1, 0), (2, 3, 1), (2, 2, 2)][seed % 4]
    while True:
        deck = {"ranks": ranks, "suits": suits, "jokers": jokers, "players": rng.choice([2, 2, 3])}
        rules = random_rules(rng, max_battles=rng.choice([5, 300]), **deck)
        if rules.winnings != "reshuffle" and rules.out_of_cards != "restart":
            return rules


@pytest.mark.parametrize(
    "rules", [*map(small_rules, range(20)), war_env.rules("mini", split="colours")]
)
def test_a_census_is_a_simulation_of_every_deal(rules, monkeypatch):
    monkeypatch.setattr(census, "_DEALS_PER_CALL", 17)
    agents = random.Random(str(rules)).choices([*FIXED, Lowest()], k=rules.players)
    deals = list(every_deal(rules))
    assert AllDeals(rules).piles(len(deals) - 1) == deals[-1]
    found, games = experiments.census(rules, agents), war_env.simulate(rules, agents, deals=deals)
    won, ended = games.outcome == "won", (games.outcome == "won") | (games.outcome == "drawn")
    assert found.deals == len(deals)
    assert found.wins == (games.payoffs[won] > 0).sum(axis=0).tolist()
    counts = collections.Counter(games.outcome)
    assert (found.draws, found.cycles, found.cut) == tuple(
        map(counts.__getitem__, ("drawn", "cycle", "cut"))
    )
    assert found.periods == collections.Counter(games.period[games.period > 0].tolist())
    if ended.any():
        assert found.battles == pytest.approx(games.battles[ended].mean())
        assert found.longest.battles == games.battles[ended].max()
        assert found.to_dict()["longest"]["deal"] == deals[(games.battles * ended).argmax()]
    assert pickle.loads(pickle.dumps(found)) == found


slow = pytest.mark.skipif(not os.environ.get("WAR_ENV_SLOW"), reason="minutes; set WAR_ENV_SLOW=1")


@pytest.mark.parametrize(
    ("ranks", "deals", "published"),
    [(3, 34_650, 360), pytest.param(4, 63_063_000, 8545, marks=slow)],
)
def test_both_seatings_give_twice_the_cycles_of_mathieu_and_delahaye(ranks, deals, published):
    rules = war_env.rules(ranks=ranks, face_down=0)
    found = experiments.census(rules, "latest_first")
    assert (found.deals, found.cycles, found.cut) == (deals, 2 * published, 0)
    assert found.wins[0] == found.wins[1]
    assert experiments.census(rules, "high_first").cycles == 0


def test_a_long_census_counts_the_same_in_its_larger_calls(monkeypatch):
    rules = war_env.rules(ranks=3, face_down=0)
    expected = experiments.census(rules, "latest_first").to_dict()
    monkeypatch.setattr(census, "_LONG_CENSUS", 0)
    assert experiments.census(rules, "latest_first").to_dict() == expected


def test_a_census_is_the_same_on_any_threads_and_its_progress_reaches_the_end(monkeypatch):
    monkeypatch.setattr(census, "_DEALS_PER_CALL", 50)
    reports = []
    one = experiments.census("mini", "own_last", 1, progress=lambda *told: reports.append(told))
    assert experiments.census("mini", "own_last", 3).to_dict() == one.to_dict()
    assert reports == [(800, 2520), (1600, 2520), (2400, 2520), (2520, 2520)]


@pytest.mark.parametrize(
    ("rules", "agents", "message"),
    [
        ("classic", "high_first", r"about 10\^49 deals.*`war simulate`"),
        (war_env.rules(ranks=7, suits=2), "exact", "681,080,400 deals.*other than the baselines"),
        ("mini", ["counter", "random"], "random is not deterministic.*expectation"),
        ("mini", "counter + own_first", "not deterministic"),
        (war_env.rules("mini", winnings="reshuffle"), "counter", "shuffle in mid-game"),
        ("mini", ["counter"] * 3, "must be 2 here, not 3"),
    ],
)
def test_a_census_refuses_large_decks_shuffles_and_random_agents(rules, agents, message):
    with pytest.raises(ValueError, match=message):
        experiments.census(rules, agents)


def test_war_census_saves_the_longest_game():
    def war(*words):
        return CliRunner().invoke(app, ["census", *words], catch_exceptions=False).output

    found = json.loads(war("own_first", "counter", "--json", "--save-replay", "longest.json"))
    game = war_env.load_replay("longest.json")
    assert (game.battles, game.winners) == (
        found["longest"]["battles"],
        found["longest"]["winners"],
    )
    assert f"The longest takes {game.battles}: " in war("own_first", "counter")
    assert "A larger max_battles" in war("own_first", "--max-battles", "5")
    with pytest.raises(ValueError, match="no game ends"):
        war(
            "own_first",
            "--max-battles",
            "1",
            "--face-down",
            "0",
            "--suits",
            "1",
            "--save-replay",
            "a",
        )

"""What several test files need."""

import itertools
import json
import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import strategies as st

import war_env
from war_env.ruleset import DECLARED

ROOT = Path(__file__).parents[2]
WITH_DECISIONS = [name for name, rules in war_env.PRESETS.items() if rules.has_decisions]
SLOW = pytest.mark.skipif("WAR_ENV_SLOW" not in os.environ, reason="run by .ci/release")
FIXED = [
    "high_first",
    "low_first",
    "seat_order",
    "own_first",
    "own_last",
    "latest_first",
    "hoarder",
]
BASELINES = ["random", "counter", *FIXED]
VIEWS = ["table", "cards", "counting", "open"]
WAR = [sys.executable, "-m", "war_env"]


def random_rules(rng, most_ranks=6, most_suits=4, most_players=5, playable_by=None, **fixed):
    """A valid rule set; `rng` is a `random.Random`. Small decks bring up the rare endings.

    `playable_by` "fast" or "solver" leaves out the rules that are not declared for those.
    """
    while True:
        fields = {
            name: rng.choice(declared.choices) if declared.choices else rng.random() < 0.4
            for name, declared in DECLARED.items()
            if not declared.span
        }
        fields |= {
            "players": rng.randint(2, most_players),
            "ranks": rng.randint(1, most_ranks),
            "suits": rng.randint(1, most_suits),
            "jokers": rng.choice([0, 0, 0, 1, 2, 6]),
            "face_down": rng.randint(0, 3),
            "max_battles": rng.choice([3, 60, 60, 60]),
        }
        for name, value in fields.items() if playable_by else ():
            if not DECLARED[name].allows(getattr(DECLARED[name], playable_by), value):
                fields[name] = DECLARED[name].default
        try:
            return war_env.Rules(**fields | fixed)
        except ValueError:
            continue


def any_rules(**limits):
    return st.integers(0, 2**32).map(lambda seed: random_rules(random.Random(seed), **limits))


def deck_of(rules):
    return list(range(1, rules.ranks + 1)) * rules.suits + [rules.ranks + 1] * rules.jokers


@st.composite
def deals(draw, rules):
    """Piles of any lengths, from all of the deck or a part of it."""
    cards = draw(st.permutations(deck_of(rules)))
    ends = st.sets(st.integers(1, len(cards)), min_size=rules.players, max_size=rules.players)
    cuts = [0, *sorted(draw(ends))]
    return [cards[start:stop] for start, stop in itertools.pairwise(cuts)]


def cards_in(game):
    places = [*game.piles, *game.won, *game.prisoners, [rank for _, rank in game.pot]]
    return sorted(rank for place in places for rank in place)


def position(game):
    return game.piles, game.won, game.prisoners, game.pot, game.player, game.battles, game.wars


def random_legal(masks, rng):
    """One legal action for each row; `rng` is a numpy generator."""
    return ((rng.random(np.shape(masks)) + 1) * masks).argmax(axis=-1)


def same_results(first, second):
    names = ("payoffs", "outcome", "battles", "wars", "period")
    return all(np.array_equal(getattr(first, name), getattr(second, name)) for name in names)


def war(*arguments, check=True, variables=None, **options):
    """Run the command in a process of its own."""
    done = subprocess.run(
        [*WAR, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | (variables or {}),
        timeout=600,
        **options,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == 0 or not check, done.stderr
    return done


def war_json(*arguments, **options):
    return json.loads(war(*arguments, "--json", **options).stdout)


def python(code, **variables):
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    assert done.returncode == 0, done.stderr
    return done.stdout


class Lowest:
    """A user's policy: the lowest legal action."""

    deterministic = True

    def act(self, observations, masks):
        return masks.argmax(axis=1)


def series_played(monkeypatch):
    """A list that gets each series of games that a match-up plays from here on."""
    from war_env.simulation import simulate_together

    played = []

    def noting(all_series, threads):
        played.extend(all_series)
        return simulate_together(all_series, threads)

    monkeypatch.setattr("war_env.experiments.evaluation.measures.matches.simulate_together", noting)
    return played

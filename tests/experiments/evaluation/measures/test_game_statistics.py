import pickle

import numpy as np
import pytest

import war_env
from tests.support import war_json
from war_env import experiments
from war_env.experiments.evaluation.tables import json_ready


def test_simulate_reports_lengths_and_cycles():
    shown = war_json("simulate", "high_first", "low_first", "--preset", "mini", "--games", "1e3")
    results = war_env.simulate("mini", ["high_first", "low_first"], 1000)
    finished = results.battles[results.period == 0]
    assert shown["outcomes"]["cycles"] == np.count_nonzero(results.period) > 0
    assert shown["battles"]["mean"]["value"] == pytest.approx(finished.mean())
    assert (shown["finished"], shown["battles"]["max"]) == (len(finished), finished.max())
    assert shown["period"]["max"] == results.period.max()
    found = experiments.game_statistics("mini", ["high_first", "low_first"], 1000)
    assert json_ready(found.to_dict()) == shown
    assert f"Lengths of the {len(finished)} finished games" in str(found)


def test_games_that_are_all_cut_have_no_length():
    told = []
    rules = war_env.rules(max_battles=1)
    found = experiments.game_statistics(rules, games=5, progress=lambda *step: told.append(step))
    assert (found.finished, found.battles["max"], told) == (0, None, [(5, 5)])
    assert "nan" not in str(found)


def test_a_pickle_names_public_paths_only():
    for result in (experiments.game_statistics("mini"), experiments.compare("mini", ["counter"])):
        stored = pickle.dumps(result)
        assert b"war_env.experiments." not in stored
        assert pickle.loads(stored) == result

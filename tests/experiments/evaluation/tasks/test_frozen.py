"""A task's version never changes: not its settings, what it shows, nor its games."""

import gymnasium
import pytest

import war_env
from tests.released import probes
from war_env import experiments
from war_env.experiments.evaluation.tasks.registry import TASKS

# Its settings; what its training env shows; the first game against each rung.
PINNED = {
    "classic-v1": ("05879fe9", "6da2fdbc", "13859c24"),
    "cards-v1": ("436ffbcd", "7bfba782", "13859c24"),
    "memory-v1": ("ae27c1a2", "6629b0d7", "13859c24"),
    "secret-v1": ("79511c43", "8bda0978", "c83db11f"),
    "secret_small-v1": ("a7f8b431", "fc07324b", "00000000"),
    "prisoners-v1": ("8ffccb01", "0571ec11", "2b7b06d1"),
    "transfer-v1": ("8c2540b2", "4194722b", "194f43aa"),
}


def settings(task):
    rule_sets = [
        [war_env.ruleset.describe(rules), rules.max_battles]
        for rules in (*task.training_rules, *task.test_rules)
    ]
    ladder = [tuple(rung) for rung in task.ladder]
    yield repr([task.view, task.history, task.seed, task.exploited, task.budgets])
    yield repr([len(task.training_rules), rule_sets, ladder])


def shown(task):
    envs = gymnasium.make_vec("war/Classic-v0", 4, **task.env_settings)
    observations, info = envs.reset(seed=0)
    for step in range(40):
        yield observations
        observations, rewards, _, _, info = envs.step(probes.pick(info["action_mask"], step))
        yield rewards


def games(task):
    rules = task.test_rules[0]
    for place, rung in enumerate(task.ladder):
        table = ["high_first", *[rung.opponent] * (rules.players - 1)]
        seed = task.seed + place * len(task.test_rules)
        yield from probes.read_results(war_env.simulate(rules, table, 1, seed))


def pins(task):
    return tuple(probes.checksum(part(task)) for part in (settings, shown, games))


@pytest.mark.parametrize("name", sorted({*PINNED, *(task.id for task in TASKS)}))
def test_a_task_is_as_it_was_frozen(name):
    assert pins(experiments.task(name)) == PINNED[name]


@pytest.mark.parametrize("task", [task for task in TASKS if task.ladder], ids=lambda task: task.id)
def test_a_ladder_goes_from_random_to_master_in_whole_deals(task):
    assert (task.ladder[0].opponent, task.ladder[-1].opponent) == ("random", "master")
    deal = len(task.test_rules) * task.test_rules[0].players
    assert not any(games % deal for rung in task.ladder for games in rung[1:])

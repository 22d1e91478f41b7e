"""A task's version never changes: not its settings, what it shows, nor its games."""

import gymnasium
import pytest

import war_env
from tests.released import probes
from tests.support import SLOW, war_json
from war_env import agents, experiments
from war_env.experiments.evaluation.tasks.ladder import opponents_of
from war_env.experiments.evaluation.tasks.registry import TASKS

# Its settings; what its training env shows; the first game against each rung.
PINNED = {
    "classic-v1": ("05879fe9", "6da2fdbc", "13859c24"),
    "cards-v1": ("436ffbcd", "7bfba782", "13859c24"),
    "memory-v1": ("ae27c1a2", "6629b0d7", "13859c24"),
    "memory_small-v1": ("c934e219", "261e2bfd", "69455a8d"),
    "cards_small-v1": ("26f51235", "3ea11b3a", "69455a8d"),
    "memory_medium-v1": ("15db14a9", "6c940286", "6f969428"),
    "cards_medium-v1": ("fe364cdd", "35e39f57", "6f969428"),
    "secret-v1": ("79511c43", "8bda0978", "c83db11f"),
    "secret_small-v1": ("a7f8b431", "fc07324b", "00000000"),
    "secret-v2": ("a433fcaf", "8bda0978", "8bea8342"),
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
    for place, opponent in enumerate(opponents_of(task, agents.load("high_first"))):
        table = ["high_first", *[opponent] * (rules.players - 1)]
        seed = task.seed + place * len(task.test_rules)
        yield from probes.read_results(war_env.simulate(rules, table, 1, seed))


def pins(task):
    return tuple(probes.checksum(part(task)) for part in (settings, shown, games))


@pytest.mark.parametrize("name", sorted({*PINNED, *(task.id for task in TASKS)}))
def test_a_task_is_as_it_was_frozen(name):
    assert pins(experiments.task(name)) == PINNED[name]


@pytest.mark.parametrize("task", [task for task in TASKS if task.ladder], ids=lambda task: task.id)
def test_a_ladder_goes_from_random_to_master_or_a_reader_in_whole_deals(task):
    assert task.ladder[0].opponent == "random"
    assert task.ladder[-1].opponent.partition(":")[0] in ("master", "reader as expert")
    deal = len(task.test_rules) * task.test_rules[0].players
    assert not any(games % deal for rung in task.ladder for games in rung[1:])


def test_the_readers_of_secret_play_an_agent_that_mixes_as_they_were_frozen():
    task, agent = experiments.task("secret-v2"), agents.load("trained:temperature=1")
    rules = war_env.rules(task.test_rules[0], max_battles=60)
    played = (war_env.simulate(rules, [agent, own], 4).cards for own in opponents_of(task, agent))
    assert probes.checksum(played) == "723f2ec3"


def test_an_earlier_version_of_a_task_is_not_listed_but_can_be_named():
    listed = war_json("list")["tasks"]
    assert "secret-v1" not in listed
    assert experiments.task("secret").id == "secret-v2" in listed
    assert experiments.task("secret-v1").version == 1


@SLOW
@pytest.mark.timeout(1200)
def test_on_secret_an_agent_that_cannot_be_read_scores_higher():
    def score(name):  # a quick one, of 20 games against each reader, cannot tell these apart
        return experiments.evaluate(name, "secret", exploit=False).score.value

    assert max(score("high_first"), score("own_last")) < score("random")
    assert score("trained") < score("trained:temperature=1")


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.id)
def test_a_task_given_as_a_preset_is_called_a_task(task):
    for name in {task.id, task.name} - war_env.PRESETS.keys():
        with pytest.raises(ValueError, match=f"'{name}' is a task"):
            war_env.rules(name)


def test_a_task_given_as_the_preset_of_a_config_is_called_a_task(tmp_path):
    with pytest.raises(ValueError, match="'secret_small' is a task"):
        experiments.run({"kind": "statistics", "preset": "secret_small"}, out=tmp_path)
